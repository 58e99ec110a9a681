"""What Azure allows in a fleet's tags and in a member's group and labels."""

import re
from collections.abc import Mapping

from apps.planning import selectors
from apps.planning.errors import Invalid
from apps.planning.formats.values import name_problem, shown

AZURE_LABELS = "fleet.azure.com/"
MAX_TAGS = 50
TAG_NAME = re.compile(r"[^<>%&\\?/\x00-\x1f]{1,512}")
LABEL_SYNTAX = "Use at most 63 letters, digits, “-”, “_” and “.”, with none of the three at an end."


def own_labels(labels: dict[str, str]) -> dict[str, str]:
    return {key: text for key, text in labels.items() if not key.startswith(AZURE_LABELS)}


def check_tags(tags: Mapping[str, str]) -> None:
    if len(tags) > MAX_TAGS:
        raise Invalid({"tags": f"Azure allows {MAX_TAGS} tags; these are {len(tags)}."})
    if len({name.lower() for name in tags}) < len(tags):
        raise Invalid({"tags": "Two tags differ only in letter case, which Azure ignores."})
    for name, value in tags.items():
        if not (TAG_NAME.fullmatch(name) and name.isprintable()):
            rule = "Use 1 to 512 characters, without < > % & \\ ? or /."
            raise Invalid({"tags": f"“{shown(name)}” cannot name a tag. {rule}"})
        if len(value) > 256:
            raise Invalid({"tags": f"The value of “{shown(name)}” is over 256 characters."})


def check_group(group: str | None) -> None:
    if group and (problem := name_problem(group)):
        raise Invalid({"group": problem})


def check_labels(labels: Mapping[str, str], field: str = "labels") -> None:
    for key, value in labels.items():
        if problem := _label_problem(key, value):
            raise Invalid({field: problem})


def _label_problem(key: str, value: str) -> str | None:
    prefix, _, name = key.rpartition("/")
    if key.startswith(AZURE_LABELS):
        return f"“{shown(key)}” is one of Azure's own labels, which cannot be changed."
    if not re.fullmatch(selectors.KEY, key, re.ASCII) or len(name) > 63 or len(prefix) > 253:
        return f"“{shown(key)}” cannot name a label. {LABEL_SYNTAX}"
    if not re.fullmatch(selectors.VALUE, value, re.ASCII) or len(value) > 63:
        return f"“{shown(value)}” cannot be the value of {key}. {LABEL_SYNTAX}"
    return None
