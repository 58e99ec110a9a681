"""A Bicep file, to deploy to the fleet's resource group."""

import json

from apps.planning.documents import Document
from apps.planning.formats.resources import ARM_TYPES, FLEET, STABLE_API, Bundle, Resource
from apps.planning.formats.syntax import IDENTIFIER, Code, block, escape


def write(bundle: Bundle) -> str:
    default = f" = {_value(bundle.fleet_id.name)}" if bundle.fleet_id else ""
    parts = [f"@description('The name of the fleet.')\nparam fleetName string{default}"]
    if not bundle.creates_fleet:
        existing = _value({"name": Code("fleetName")})
        parts.append(f"resource {FLEET} '{ARM_TYPES[FLEET]}@{STABLE_API}' existing = {existing}")
    parts += (
        f"resource {each.symbol} '{each.versioned_type}' = {_value(_body(bundle, each))}"
        for each in bundle.resources
    )
    return "\n\n".join(parts) + "\n"


def _body(bundle: Bundle, resource: Resource) -> Document:
    body: Document = {"parent": Code(FLEET), "name": resource.name}
    if resource.kind == FLEET:
        body = {"name": Code("fleetName"), "location": resource.location}
    if resource.tags:
        body["tags"] = dict(resource.tags)
    if resource.identity_type:
        body["identity"] = {"type": resource.identity_type}
    if resource.identity_ids:
        body["identity"]["userAssignedIdentities"] = {each: {} for each in resource.identity_ids}
    body["properties"] = dict(resource.properties)
    if strategy := bundle.strategy_of(resource):
        body["properties"]["updateStrategyId"] = Code(f"{strategy.symbol}.id")
    if prerequisites := bundle.prerequisites(resource):
        body["dependsOn"] = [Code(each.symbol) for each in prerequisites]
    return body


def _value(value: object) -> str:
    match value:
        case Code():
            return value.text
        case dict():
            return block("{}", (f"{_key(key)}: {_value(item)}" for key, item in value.items()))
        case list():
            return block("[]", map(_value, value))
        case str():
            return "'" + escape(value, "'", "\\u{{{:X}}}").replace("${", "\\${") + "'"
        case float():
            return f"json('{value}')"  # Bicep has no literal for a fraction.
        case _:
            return json.dumps(value)


def _key(key: str) -> str:
    return key if IDENTIFIER.fullmatch(key) else _value(key)
