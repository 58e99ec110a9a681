"""A Pulumi YAML program for the azure-native provider."""

from typing import Any

from apps.planning.documents import Document
from apps.planning.formats.resources import FLEET, MEMBER, PROFILE, RUN, STRATEGY, Bundle, Resource
from apps.planning.formats.yaml_writer import dump

# Each kind's type, and the input that names it.
TYPES = {
    FLEET: ("Fleet", "fleetName"),
    MEMBER: ("FleetMember", "fleetMemberName"),
    STRATEGY: ("FleetUpdateStrategy", "updateStrategyName"),
    PROFILE: ("AutoUpgradeProfile", "autoUpgradeProfileName"),
    RUN: ("UpdateRun", "updateRunName"),
}


def write(bundle: Bundle) -> str:
    config = {"resourceGroupName": {"type": "string"}, "fleetName": {"type": "string"}}
    if bundle.fleet_id:
        config["resourceGroupName"]["default"] = bundle.fleet_id.resource_group
        config["fleetName"]["default"] = bundle.fleet_id.name
    resources = {resource.symbol: _resource(bundle, resource) for resource in bundle.resources}
    return dump(
        [{"name": bundle.name, "runtime": "yaml", "config": config, "resources": resources}]
    )


def _resource(bundle: Bundle, resource: Resource) -> Document:
    type_name, name_input = TYPES[resource.kind]
    inputs: Document = {"resourceGroupName": "${resourceGroupName}", "fleetName": "${fleetName}"}
    if resource.kind != FLEET:
        inputs[name_input] = resource.name
        if bundle.creates_fleet:
            inputs["fleetName"] = "${fleet.name}"
    if resource.location:
        inputs["location"] = resource.location
    if resource.tags:
        inputs["tags"] = _escaped(dict(resource.tags))
    if resource.identity_type:
        inputs["identity"] = {"type": resource.identity_type}
    if resource.identity_ids:
        inputs["identity"]["userAssignedIdentities"] = _escaped(list(resource.identity_ids))
    inputs |= _escaped(resource.properties)
    if strategy := bundle.strategy_of(resource):
        inputs["updateStrategyId"] = f"${{{strategy.symbol}.id}}"
    declared: Document = {
        "type": f"azure-native:containerservice:{type_name}",
        "properties": inputs,
    }
    if prerequisites := bundle.prerequisites(resource):
        declared["options"] = {"dependsOn": [f"${{{each.symbol}}}" for each in prerequisites]}
    return declared


def _escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {_escaped(key): _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_escaped, value))
    return value.replace("$", "$$") if isinstance(value, str) else value
