"""One play of a run as dated rows, ready to draw. What has already happened keeps its times."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from apps.planning.forecast.scheduler import Play
from apps.planning.forecast.work import GroupWork
from apps.planning.progress import FINISHED, GateProgress, GroupProgress, StageProgress, Status

WAIT = "Wait"


@dataclass(frozen=True, slots=True)
class Slot:
    """`ready` is when its group could begin. A member with nothing to do has no slot."""

    member: str
    ready: datetime
    start: datetime
    end: datetime
    window: str = ""  # The window that it waits for, in words.

    @property
    def waited_for_window(self) -> bool:
        return bool(self.window)


@dataclass(frozen=True, slots=True)
class Pause:
    kind: str  # A gate's type, or WAIT.
    name: str
    start: datetime
    end: datetime


@dataclass(frozen=True, slots=True)
class GroupRow:
    name: str
    concurrency: int
    slots: tuple[Slot, ...]
    pauses: tuple[Pause, ...]


@dataclass(frozen=True, slots=True)
class StageRow:
    name: str
    concurrency: int
    groups: tuple[GroupRow, ...]
    pauses: tuple[Pause, ...]


def draw(play: Play) -> tuple[StageRow, ...]:
    return tuple(
        StageRow(
            work.stage.name,
            work.concurrency,
            tuple(
                GroupRow(
                    each.group.name,
                    each.concurrency,
                    tuple(sorted(_slots(play, work.stage, each), key=lambda slot: slot.start)),
                    _pauses(play, work.stage, each.group),
                )
                for each in work.groups
            ),
            _pauses(play, work.stage, None),
        )
        for work in play.stages
    )


def slots_of(stages: Iterable[StageRow]) -> list[Slot]:
    return [slot for stage in stages for group in stage.groups for slot in group.slots]


def peak(slots: Sequence[Slot]) -> int:
    """The most clusters upgrading at one time."""
    most = running = 0
    for _, change in sorted([(s.start, 1) for s in slots] + [(s.end, -1) for s in slots]):
        running += change
        most = max(most, running)
    return most


def _slots(play: Play, stage: StageProgress, group: GroupWork) -> Iterator[Slot]:
    work, due = play.work, set()
    if (ready := play.ready.get((stage.name, group.group.name))) is not None:
        ready_at = work.moment(ready)
        for index in group.jobs:
            job, start = work.jobs[index], play.starts[index]
            waited = job.openings and job.openings.closed_between(ready, start)
            began = work.moment(start - (job.elapsed or 0))
            end = work.moment(start + play.luck.durations[index])
            window = job.window.description if waited and job.window else ""
            due.add(job.member.name)
            yield Slot(job.member.name, min(ready_at, began), began, end, window)
    for member in group.group.members:
        status = member.status
        if member.name not in due and status.started_at and status.completed_at:
            seen = work.rollout.running_since.get(member.name, status.started_at)
            began = min(seen, status.completed_at)
            yield Slot(member.name, min(status.started_at, began), began, status.completed_at)


def _pauses(play: Play, stage: StageProgress, group: GroupProgress | None) -> tuple[Pause, ...]:
    scope, moment = group or stage, play.work.moment
    past: list[tuple[GateProgress | None, Status | None]]
    past = [(gate, gate.status) for gate in scope.before + scope.after]
    if not group:
        past.append((None, stage.wait_status))
    pauses = [
        _pause(gate, status.started_at, status.completed_at)
        for gate, status in past
        if status and status.state in FINISHED and status.started_at and status.completed_at
    ]
    pauses += [
        _pause(hold.gate, moment(hold.start), moment(hold.end))
        for hold in play.holds
        if (hold.stage, hold.group) == (stage.name, group.name if group else "")
    ]
    return tuple(pauses)


def _pause(gate: GateProgress | None, start: datetime, end: datetime) -> Pause:
    return (
        Pause(gate.gate.type, gate.gate.name, start, end) if gate else Pause(WAIT, "", start, end)
    )
