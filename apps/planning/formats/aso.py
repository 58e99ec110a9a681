"""Azure Service Operator manifests."""

from typing import Any

from apps.planning.documents import Document
from apps.planning.formats.resources import FLEET, MEMBER, PROFILE, RUN, STRATEGY, Bundle, Resource
from apps.planning.formats.yaml_writer import dump

GROUP = "containerservice.azure.com"
KINDS = {
    FLEET: "Fleet",
    MEMBER: "FleetsMember",
    STRATEGY: "FleetsUpdateStrategy",
    PROFILE: "FleetsAutoUpgradeProfile",
    RUN: "FleetsUpdateRun",
}
REFERENCES = {
    "clusterResourceId": "clusterResourceReference",
    "subnetId": "subnetReference",
    "updateStrategyId": "updateStrategyReference",
}
# A manifest has no variables. Capitals cannot name a Fleet, so this never picks one by accident.
PLACEHOLDER = "FLEET_NAME"


def write(bundle: Bundle) -> str:
    text = dump(_manifest(bundle, resource) for resource in bundle.resources)
    if bundle.fleet_id:
        return text
    return f"# Replace {PLACEHOLDER} with the name of your Fleet resource.\n{text}"


def _manifest(bundle: Bundle, resource: Resource) -> Document:
    spec: Document = {"azureName": resource.name, "owner": _owner(bundle, resource)}
    if resource.location:
        spec["location"] = resource.location
    if resource.tags:
        spec["tags"] = dict(resource.tags)
    if resource.identity_type:
        spec["identity"] = {"type": resource.identity_type}
    if resource.identity_ids:
        spec["identity"]["userAssignedIdentities"] = [
            {"reference": {"armId": each}} for each in resource.identity_ids
        ]
    spec |= _with_references(resource.properties)
    if strategy := bundle.strategy_of(resource):
        name = _kubernetes_name(bundle, strategy)
        spec["updateStrategyReference"] = {"group": GROUP, "kind": KINDS[STRATEGY], "name": name}
    return {
        "apiVersion": f"{GROUP}/v1api20250301",
        "kind": KINDS[resource.kind],
        "metadata": {"name": _kubernetes_name(bundle, resource)},
        "spec": spec,
    }


def _owner(bundle: Bundle, resource: Resource) -> Document:
    if bundle.creates_fleet and resource.kind != FLEET:
        return {"name": bundle.name}
    return {"armId": bundle.parent_id} if bundle.parent_id else {"name": PLACEHOLDER}


def _kubernetes_name(bundle: Bundle, resource: Resource) -> str:
    """Prefixed with the fleet's name, so that several fleets can share a namespace."""
    if resource.kind == FLEET or not bundle.fleet_id:
        return resource.name
    return f"{bundle.fleet_id.name.lower()}-{resource.name}"


def _with_references(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {
        REFERENCES.get(key, key): {"armId": item} if key in REFERENCES else _with_references(item)
        for key, item in value.items()
    }
