"""Walks a list of stages, normalising each field and collecting every problem by its path."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

from apps.planning.documents import Document
from apps.planning.errors import Invalid
from apps.planning.formats import values
from apps.planning.formats.values import fold, shown, suggestion
from apps.planning.strategy import APPROVAL, MAX_CONCURRENCY, SCHEDULED_START, Stages
from apps.planning.windows import DAYS

MAX_GROUPS = 50
# Azure publishes no limit for these two.
MAX_STAGES = 200
MAX_GATES = 20
MAX_PROBLEMS = 500

GATE_LISTS = ("beforeGates", "afterGates")
GATE_TYPES = (APPROVAL, SCHEDULED_START)
SCHEDULE = "scheduledStartConfiguration"

# Takes a value and its path; returns the clean value or raises ValueError.
Reader = Callable[[object, str], Any]
# Which fields and gate types that we do not know may pass: all, none, or those named.
Tolerated = bool | Collection[str]


class StagesReader:
    def __init__(self, keep_unknown: Tolerated) -> None:
        self.keep_unknown = keep_unknown
        self.problems: dict[str, str] = {}
        self.names: set[tuple[str, str]] = set()

    def read(self, value: object) -> Stages:
        holder = value if isinstance(value, dict) else {"stages": value}
        cleaned = self._record(holder, "", {"stages": self._list(self._stage, MAX_STAGES)})
        for key in cleaned.keys() - {"stages"}:
            self._report(shown(key), "Only “stages” can stand here.")
        if "stages" not in cleaned:
            self._report("stages", "Add at least one stage.")
        if self.problems:
            raise Invalid(self.problems)
        stages: Stages = cleaned["stages"]
        return stages

    def _stage(self, value: object, path: str) -> Document:
        fields = self._scope_fields("stage", MAX_CONCURRENCY) | {
            "groups": self._list(self._group, MAX_GROUPS),
            "afterStageWaitInSeconds": _plain(values.seconds),
        }
        stage = self._record(value, path, fields, required=["name"])
        if "groups" not in stage and "memberSelector" not in stage:
            self._report(f"{path}.groups", "Add a group, or select the stage's members by label.")
        return stage

    def _group(self, value: object, path: str) -> Document:
        # Azure's documentation disagrees with itself on a group's ceiling, so that is a caution.
        return self._record(value, path, self._scope_fields("group", values.INT32), ["name"])

    def _scope_fields(self, noun: str, max_concurrency: int) -> dict[str, Reader]:
        return {
            "name": partial(self._unique_name, noun),
            "memberSelector": partial(self._complete, {"byLabel": _plain(values.selector)}),
            "maxConcurrency": _plain(values.limit(1, max_concurrency)),
            "maxAllowedFailures": _plain(values.limit(0)),
            "beforeGates": self._list(partial(self._gate, before=True), MAX_GATES),
            "afterGates": self._list(partial(self._gate, before=False), MAX_GATES),
        }

    def _unique_name(self, noun: str, value: object, _path: str) -> str:
        name = values.name(value)
        if (noun, name) in self.names:
            raise ValueError(f"The strategy already has a {noun} named “{name}”.")
        self.names.add((noun, name))
        return name

    def _gate(self, value: object, path: str, *, before: bool) -> Document:
        if isinstance(value, dict) and self._keeps(value.get("type")):
            kind = fold(value.get("type"))
            if kind and kind not in map(fold, GATE_TYPES):
                return value
        schedule = {
            "startDay": _plain(values.choice(DAYS, "a day of the week")),
            "startTime": _plain(values.time_of_day),
            "utcOffset": _plain(values.utc_offset),
        }
        fields: dict[str, Reader] = {
            "displayName": _plain(values.display_name),
            "type": _plain(values.choice(GATE_TYPES, "a type of gate")),
            SCHEDULE: partial(self._complete, schedule),
        }
        gate = self._record(value, path, fields, required=["type"])
        if gate.get("type") == SCHEDULED_START and not before:
            self._report(f"{path}.type", "A scheduled start can only come before a stage or group.")
        elif gate.get("type") == SCHEDULED_START and SCHEDULE not in gate:
            self._report(f"{path}.{SCHEDULE}", "Give the day, time and UTC offset of the start.")
        elif gate.get("type") == APPROVAL and SCHEDULE in gate:
            self._report(f"{path}.{SCHEDULE}", "Only a ScheduledStart gate has a schedule.")
        return gate

    def _keeps(self, word: object) -> bool:
        if isinstance(self.keep_unknown, bool):
            return self.keep_unknown
        return isinstance(word, str) and word in self.keep_unknown

    def _complete(self, fields: Mapping[str, Reader], value: object, path: str) -> Document:
        return self._record(value, path, fields, required=fields)

    def _record(
        self, value: object, path: str, fields: Mapping[str, Reader], required: Collection[str] = ()
    ) -> Document:
        if not isinstance(value, dict):
            raise ValueError(f"This must be an object with “{'”, “'.join(required)}”.")
        prefix = f"{path}." if path else ""
        spellings = {fold(field): field for field in fields}
        cleaned: Document = {}
        for key, item in value.items():
            field = spellings.get(fold(key))
            if field is None and self._keeps(key):
                cleaned[key] = item
            elif field is None:
                self._report(prefix + shown(key), f"Unknown field. {suggestion(key, fields)}")
            elif field in cleaned:
                self._report(prefix + field, "This field is given twice. Keep one.")
            elif not _blank(item):
                cleaned[field] = self._attempt(fields[field], item, prefix + field)
        for field in required:
            if field not in cleaned:
                self._report(prefix + field, "This is required.")
        return cleaned

    def _list(self, read_item: Reader, most: int) -> Reader:
        def read(value: object, path: str) -> list[Any]:
            if not isinstance(value, list):
                raise ValueError("This must be a list.")
            if len(value) > most:
                raise ValueError(f"At most {most} are allowed here; there are {len(value):,}.")
            return [self._attempt(read_item, item, f"{path}.{i}") for i, item in enumerate(value)]

        return read

    def _attempt(self, read: Reader, value: object, path: str) -> Any:
        try:
            return read(value, path)
        except ValueError as error:
            self._report(path, str(error))
            return None

    def _report(self, path: str, problem: str) -> None:
        self.problems.setdefault(path, problem)
        if len(self.problems) >= MAX_PROBLEMS:
            raise Invalid(self.problems)


def _plain(read: Callable[[object], object]) -> Reader:
    return lambda value, _path: read(value)


def _blank(value: object) -> bool:
    """How `az`, the SDKs and an empty form field each leave a field unset."""
    return value is None or value == [] or (isinstance(value, str) and not value.strip())
