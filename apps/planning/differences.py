"""How two versions of a strategy differ. Stages and groups are matched by name."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from apps.planning.documents import Document
from apps.planning.formats.stages_reader import GATE_LISTS, SCHEDULE
from apps.planning.sketch import WAIT, wait_text
from apps.planning.strategy import Stages

LABELS = {
    "beforeGates": "gates before",
    "afterGates": "gates after",
    "maxConcurrency": "at once",
    "maxAllowedFailures": "may fail",
    "memberSelector": "selector",
    WAIT: "wait",
}


@dataclass(frozen=True, slots=True)
class Difference:
    """An empty side means that the setting is absent there."""

    what: str
    before: str
    after: str


def differences(before: Stages, after: Stages) -> list[Difference]:
    old, new = dict(_facts(before)), dict(_facts(after))
    return [
        Difference(what, old.get(what, ""), new.get(what, ""))
        for what in new | old
        if old.get(what) != new.get(what)
    ]


def _facts(stages: Stages) -> Iterator[tuple[str, str]]:
    yield "Stages", ", ".join(stage["name"] for stage in stages)
    for stage in stages:
        yield from _settings(f"Stage {stage['name']}", stage)
        for group in stage.get("groups") or ():
            yield from _settings(f"Group {group['name']}", group)


def _settings(place: str, scope: Document) -> Iterator[tuple[str, str]]:
    for field, value in scope.items():
        # Azure writes out a wait of zero where we leave it unset.
        if field != "name" and value not in (None, []) and (value or field != WAIT):
            yield f"{place}: {LABELS.get(field, field)}", _text(field, value)


def _text(field: str, value: Any) -> str:
    if field == "groups":
        return ", ".join(group["name"] for group in value)
    if field in GATE_LISTS:
        return "; ".join(map(_gate, value))
    if field == WAIT:
        return wait_text(value)
    if field == "memberSelector" and value.keys() == {"byLabel"}:
        return str(value["byLabel"])
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)


def _gate(gate: Document) -> str:
    rest = {field: value for field, value in gate.items() if value is not None}
    words = [rest.pop("type", "")]
    if name := rest.pop("displayName", ""):
        words.append(f"“{name}”")
    words += [str(value) for _, value in sorted(rest.pop(SCHEDULE, {}).items())]
    return " ".join([*words, _text("", rest)] if rest else words)
