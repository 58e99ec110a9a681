"""Terraform for the azapi provider. azurerm has no gates, concurrency or profiles."""

import json
import re
from itertools import groupby

from apps.planning.documents import Document
from apps.planning.formats.resources import FLEET, Bundle, Resource
from apps.planning.formats.syntax import IDENTIFIER, Code, block, escape

TEMPLATE = re.compile(r"(?<![$%])(?P<tidy>[$%])(?=\{[\w. ]*\})|[$%](?=[$%]*\{)")
PROVIDER = """\
terraform {
  required_providers {
    azapi = {
      source  = "Azure/azapi"
      version = "~> 2.0"
    }
  }
}"""


def write(bundle: Bundle) -> str:
    parts = [PROVIDER, _variable(bundle), *(_resource(bundle, each) for each in bundle.resources)]
    return "\n\n".join(parts) + "\n"


def _variable(bundle: Bundle) -> str:
    noun = "resource group" if bundle.creates_fleet else "fleet"
    settings = {"description": f"The Azure resource ID of the {noun}.", "type": Code("string")}
    if bundle.parent_id:
        settings["default"] = bundle.parent_id
    return f'variable "{noun.replace(" ", "_")}_id" {_value(settings)}'


def _resource(bundle: Bundle, resource: Resource) -> str:
    parent = f"azapi_resource.{FLEET}.id" if bundle.creates_fleet else "var.fleet_id"
    arguments: Document = {
        "type": resource.versioned_type,
        "name": resource.name,
        "parent_id": Code("var.resource_group_id" if resource.kind == FLEET else parent),
    }
    if resource.location:
        arguments["location"] = resource.location
    if resource.tags:
        arguments["tags"] = dict(resource.tags)
    properties = dict(resource.properties)
    if strategy := bundle.strategy_of(resource):
        properties["updateStrategyId"] = Code(f"azapi_resource.{strategy.symbol}.id")
    arguments["body"] = {"properties": properties}
    # The provider refuses an API version that is newer than its own release.
    arguments["schema_validation_enabled"] = False
    if prerequisites := bundle.prerequisites(resource):
        arguments["depends_on"] = [Code(f"azapi_resource.{each.symbol}") for each in prerequisites]
    entries = _assignments(arguments)
    if resource.identity_type:
        identity: Document = {"type": resource.identity_type}
        if resource.identity_ids:
            identity["identity_ids"] = list(resource.identity_ids)
        entries.append(f"identity {_value(identity)}")
    return f'resource "azapi_resource" "{resource.symbol}" {block("{}", entries)}'


def _assignments(document: Document) -> list[str]:
    """Aligned as `terraform fmt` would."""
    pairs = [
        (key if IDENTIFIER.fullmatch(key) else _value(key), _value(item))
        for key, item in document.items()
    ]
    entries = []
    for multiline, neighbours in groupby(pairs, key=lambda pair: "\n" in pair[1]):
        run = list(neighbours)
        width = 0 if multiline else max(len(key) for key, _ in run)
        entries += [f"{key.ljust(width)} = {text}" for key, text in run]
    return entries


def _value(value: object) -> str:
    match value:
        case Code():
            return value.text
        case dict():
            return block("{}", _assignments(value))
        case list():
            return block("[]", (f"{_value(item)}," for item in value))
        case str():
            return '"' + TEMPLATE.sub(_defused, escape(value, '"', "\\U{:08X}")) + '"'
        case _:
            return json.dumps(value)


def _defused(sign: re.Match[str]) -> str:
    """Doubling the sign is the usual escape, but parsers agree on it only in a tidy `${name}`."""
    return sign[0] * 2 if sign["tidy"] else f"\\u{ord(sign[0]):04X}"
