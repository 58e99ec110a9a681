"""Stages while someone edits them: possibly invalid, and with a key on every part.

The editor changes Azure's own document in place, so fields that it does not know stay there.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from uuid import uuid4

from apps.planning.documents import Document, dig
from apps.planning.duration_text import parse_duration
from apps.planning.errors import Invalid
from apps.planning.formats.stages_reader import GATE_LISTS, SCHEDULE
from apps.planning.strategy import Stage, Stages, parse_stages
from apps.planning.strategy_rules import clean_stages, scopes

KEY = "fleetweb:key"
WAIT = "afterStageWaitInSeconds"
STAGE, GROUP, GATE = "stage", "group", "gate"
# Each input, and where its value lies in a part's document.
INPUTS = {
    "name": ("name",),
    "selector": ("memberSelector", "byLabel"),
    "concurrency": ("maxConcurrency",),
    "failures": ("maxAllowedFailures",),
    "wait": (WAIT,),
    "title": ("displayName",),
    "day": (SCHEDULE, "startDay"),
    "time": (SCHEDULE, "startTime"),
    "offset": (SCHEDULE, "utcOffset"),
}
UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


@dataclass(frozen=True, slots=True)
class Part:
    """A stage, group or gate, and the list that holds it."""

    kind: str
    path: str
    document: Document
    siblings: list[Document]

    @property
    def key(self) -> str:
        return str(self.document[KEY])

    def path_of(self, name: str) -> str:
        return ".".join([self.path, *INPUTS[name]])

    def text(self, name: str) -> str:
        value = dig(self.document, *INPUTS[name], default="")
        return wait_text(value) if name == "wait" and isinstance(value, int) else str(value)


def parts(stages: Stages) -> Iterator[Part]:
    for index, stage in enumerate(stages):
        yield Part(STAGE, f"stages.{index}", stage, stages)
        for position, group in enumerate(stage.get("groups") or ()):
            yield Part(GROUP, f"stages.{index}.groups.{position}", group, stage["groups"])
    for path, scope in scopes(stages):
        for side in GATE_LISTS:
            for index, gate in enumerate(scope.get(side) or ()):
                yield Part(GATE, f"{path}.{side}.{index}", gate, scope[side])


def keyed(stages: Stages) -> Stages:
    sketch = deepcopy(stages)
    for part in parts(sketch):
        part.document[KEY] = new_key()
    return sketch


def new_key() -> str:
    return f"p{uuid4().hex[:10]}"


def plain(sketch: Stages) -> Stages:
    stages = deepcopy(sketch)
    for part in parts(stages):
        del part.document[KEY]
    return stages


def fill_in(sketch: Stages, typed: Mapping[str, str]) -> None:
    """Take what was typed into the inputs, which are named `KEY-INPUT`."""
    for part in parts(sketch):
        for name, path in INPUTS.items():
            text = typed.get(f"{part.key}-{name}")
            if text is not None and text != part.text(name):
                text = text.strip()
                _put(part.document, path, _seconds(text) if name == "wait" else text)


def problems_in(sketch: Stages) -> dict[str, str]:
    waits = {}
    for part in parts(sketch):
        if isinstance(text := part.document.get(WAIT), str):
            try:
                parse_duration(text)
            except ValueError as error:
                waits[part.path_of("wait")] = str(error)
    try:
        clean_stages(plain(sketch), keep_unknown=True)
    except Invalid as invalid:
        return invalid.problems | waits
    return waits


def outline(sketch: Stages, problems: Mapping[str, str]) -> tuple[Stage, ...]:
    """The stages as far as they make sense: a limit or wait that does not counts as unset."""
    stages = plain(sketch)
    for part in parts(stages):
        for name in ("concurrency", "failures", "wait"):
            if part.path_of(name) in problems or "stages" in problems:
                _put(part.document, INPUTS[name], "")
    return parse_stages(stages)


def wait_text(seconds: int) -> str:
    """Format `seconds` exactly, in the short form that fits the editor's input."""
    spans = []
    for unit, size in UNITS.items():
        number, seconds = divmod(seconds, size)
        if number:
            spans.append(f"{number}{unit}")
    return " ".join(spans)


def _seconds(text: str) -> int | str:
    """Return `text` unchanged if it is invalid, so that the editor shows it with its error."""
    with suppress(ValueError):
        return parse_duration(text)
    return text


def _put(document: Document, path: tuple[str, ...], value: object) -> None:
    field, inside = path[0], path[1:]
    if inside:
        holder = document.get(field) or {}
        _put(holder, inside, value)
        value = holder or ""
    if value == "":
        document.pop(field, None)
    else:
        document[field] = value
