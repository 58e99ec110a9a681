"""Adding, moving and removing the parts of a sketch."""

from collections.abc import Sequence

from apps.planning.documents import Document
from apps.planning.errors import Refused
from apps.planning.estate import Member
from apps.planning.formats.stages_reader import SCHEDULE
from apps.planning.formats.values import unused_name
from apps.planning.sketch import GROUP, KEY, STAGE, Part, new_key, parts
from apps.planning.strategy import APPROVAL, SCHEDULED_START, Stages

FIRST_SCHEDULE = {"startDay": "Monday", "startTime": "09:00", "utcOffset": "+00:00"}
NEW_GATES = {
    "before": ("beforeGates", APPROVAL),
    "schedule": ("beforeGates", SCHEDULED_START),
    "after": ("afterGates", APPROVAL),
}


def find(sketch: Stages, key: str) -> Part:
    for part in parts(sketch):
        if part.key == key:
            return part
    raise Refused("That part is no longer in the draft.")


def add_stage(sketch: Stages, left_out: Sequence[Member]) -> Document:
    stage: Document = {KEY: new_key()}
    group = add_group(sketch, stage, left_out)
    wanted = group["name"] if any(member.group for member in left_out) else "stage"
    stage["name"] = unused_name(wanted, _names(sketch, STAGE))
    sketch.append(stage)
    return stage


def add_group(sketch: Stages, stage: Document, left_out: Sequence[Member]) -> Document:
    """It is named after a group whose members are in no stage yet, so that it takes them."""
    taken = _names(sketch, GROUP)
    waiting = (member.group for member in left_out if member.group and member.group not in taken)
    return _append(stage, "groups", {"name": next(waiting, "") or unused_name("group", taken)})


def add_gate(scope: Document, which: str) -> Document:
    side, kind = NEW_GATES[which]
    schedule = {SCHEDULE: dict(FIRST_SCHEDULE)} if kind == SCHEDULED_START else {}
    return _append(scope, side, {"type": kind, **schedule})


def remove(part: Part) -> None:
    part.siblings.remove(part.document)


def shift(sketch: Stages, part: Part, step: int) -> None:
    """One place earlier or later. From the end of its stage, a group goes on to the next."""
    index = part.siblings.index(part.document) + step
    if 0 <= index < len(part.siblings):
        _move(part, part.siblings, index)
    elif part.kind == GROUP:
        home = next(i for i, stage in enumerate(sketch) if stage.get("groups") is part.siblings)
        if 0 <= home + step < len(sketch):
            groups = _list(sketch[home + step], "groups")
            _move(part, groups, 0 if step > 0 else len(groups))


def drop(part: Part, onto: Part) -> None:
    """A part takes the place of its like. A group that is dropped on a stage joins it."""
    if part.kind == onto.kind and part.kind in {STAGE, GROUP}:
        _move(part, onto.siblings, onto.siblings.index(onto.document))
    elif (part.kind, onto.kind) == (GROUP, STAGE):
        groups = _list(onto.document, "groups")
        _move(part, groups, len(groups))


def _move(part: Part, to: list[Document], index: int) -> None:
    remove(part)
    to.insert(index, part.document)


def _append(scope: Document, field: str, document: Document) -> Document:
    document[KEY] = new_key()
    _list(scope, field).append(document)
    return document


def _list(scope: Document, field: str) -> list[Document]:
    if scope.get(field) is None:
        scope[field] = []
    listed: list[Document] = scope[field]
    return listed


def _names(sketch: Stages, kind: str) -> set[str]:
    return {part.text("name") for part in parts(sketch) if part.kind == kind}
