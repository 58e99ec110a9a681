"""The transitions between two readings of a run."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from apps.planning import progress as states
from apps.planning.progress import GateProgress, Progress, Status
from apps.planning.reasons import azure_message

Part = tuple[str, str]  # Its level and its name.


@dataclass(frozen=True, slots=True)
class Transition:
    at: datetime
    level: str
    name: str
    state: str
    message: str = ""


def transitions(before: Progress | None, after: Progress, *, seen_at: datetime) -> list[Transition]:
    """Timed by Azure where it gives a time, and otherwise by when we saw them."""
    earlier = {part: status for part, status, _ in _parts(before)} if before else {}
    found = []
    for part, status, message in _parts(after):
        was = earlier.get(part, Status())
        # A restart can fail again between two readings, leaving only a new time.
        if (status.state, status.completed_at) == (was.state, was.completed_at):
            continue
        began = status.started_at if status.started_at != was.started_at else None
        if status.state in states.ENDED:
            if began and was.state not in states.MOVING:
                opening = states.PENDING if part[0] == "gate" else states.RUNNING
                found.append(Transition(began, *part, opening))
            at = status.completed_at or seen_at
        else:
            at = began if began and was.state not in states.MOVING else seen_at
        found.append(Transition(at, *part, status.state, message or status.error_message))
    return sorted(found, key=lambda transition: transition.at)


def _parts(progress: Progress) -> Iterator[tuple[Part, Status, str]]:
    yield ("run", ""), progress.status, ""
    for stage in progress.stages:
        yield ("stage", stage.name), stage.status, ""
        yield from _gates(f"before {stage.name}", stage.before)
        for group in stage.groups:
            name = f"{stage.name} / {group.name}"
            yield ("group", name), group.status, ""
            yield from _gates(f"before {name}", group.before)
            for member in group.members:
                yield ("member", member.name), member.status, azure_message(member)
            yield from _gates(f"after {name}", group.after)
        yield from _gates(f"after {stage.name}", stage.after)
        if stage.wait_status:
            yield ("wait", f"after {stage.name}"), stage.wait_status, ""


def _gates(place: str, gates: tuple[GateProgress, ...]) -> Iterator[tuple[Part, Status, str]]:
    for number, gate in enumerate(gates, 1):
        yield ("gate", f"{place} ({number})" if number > 1 else place), gate.status, gate.gate.name
