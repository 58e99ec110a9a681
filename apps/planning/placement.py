"""Which members a strategy puts where, and whom it leaves out or matches twice."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from apps.planning import selectors
from apps.planning.estate import Member
from apps.planning.progress import (
    GateProgress,
    GroupProgress,
    MemberProgress,
    Progress,
    StageProgress,
    Status,
)
from apps.planning.strategy import (
    MAX_CONCURRENCY,
    Gate,
    Group,
    Stage,
    resolve_concurrency,
    resolve_failures,
)

DEFAULT = "default"


@dataclass(frozen=True, slots=True)
class PlacedGroup:
    group: Group
    members: tuple[Member, ...]

    @property
    def concurrency(self) -> int:
        return min(MAX_CONCURRENCY, resolve_concurrency(self.group.concurrency, len(self.members)))

    @property
    def allowed_failures(self) -> int:
        return resolve_failures(self.group.allowed_failures, len(self.members))


@dataclass(frozen=True, slots=True)
class PlacedStage:
    stage: Stage
    groups: tuple[PlacedGroup, ...]

    @property
    def members(self) -> list[Member]:
        return [member for group in self.groups for member in group.members]

    @property
    def concurrency(self) -> int:
        return min(MAX_CONCURRENCY, resolve_concurrency(self.stage.concurrency, len(self.members)))

    @property
    def allowed_failures(self) -> int:
        return resolve_failures(self.stage.allowed_failures, len(self.members))


@dataclass(frozen=True, slots=True)
class Placement:
    stages: tuple[PlacedStage, ...]
    left_out: tuple[Member, ...] = ()
    matched_twice: tuple[Member, ...] = ()

    @property
    def members(self) -> list[Member]:
        return [member for stage in self.stages for member in stage.members]


def place(stages: Sequence[Stage], members: Sequence[Member]) -> Placement:
    """With no stages, Azure takes every member, one at a time."""
    members = sorted(members, key=lambda member: member.name)
    if not stages:
        everyone = PlacedGroup(Group(DEFAULT), tuple(members))
        return Placement((PlacedStage(Stage(DEFAULT), (everyone,)),))
    placed = tuple(PlacedStage(stage, _groups(stage, members)) for stage in stages)
    matches = Counter(member.name for stage in placed for member in stage.members)
    return Placement(
        placed,
        left_out=tuple(member for member in members if not matches[member.name]),
        matched_twice=tuple(member for member in members if matches[member.name] > 1),
    )


def placement_of(progress: Progress, fleet: Sequence[Member]) -> Placement:
    """Where a run that exists has put its members, with the limits that Azure resolved."""
    stages = tuple(
        PlacedStage(
            Stage(stage.name, concurrency=str(stage.concurrency or MAX_CONCURRENCY)),
            tuple(
                PlacedGroup(
                    Group(group.name, concurrency=str(group.concurrency or 1)),
                    tuple(
                        Member(each.name, each.cluster_key, group.name) for each in group.members
                    ),
                )
                for group in stage.groups
            ),
        )
        for stage in progress.stages
    )
    held = {member.name for member in progress.members}
    return Placement(stages, left_out=tuple(each for each in fleet if each.name not in held))


def progress_of(placement: Placement, excluded: Collection[str] = ()) -> Progress:
    """The run that Azure would make of it, not yet started."""
    fresh = Status()

    def gates(planned: tuple[Gate, ...]) -> tuple[GateProgress, ...]:
        return tuple(GateProgress(gate, fresh) for gate in planned)

    stages = []
    for placed in placement.stages:
        groups = tuple(
            GroupProgress(
                each.group.name,
                fresh,
                tuple(
                    MemberProgress(member.name, member.cluster_key, fresh)
                    for member in each.members
                    if member.name not in excluded
                ),
                gates(each.group.before),
                gates(each.group.after),
                each.concurrency,
            )
            for each in placed.groups
        )
        stage = placed.stage
        before, after = gates(stage.before), gates(stage.after)
        stages.append(
            StageProgress(stage.name, fresh, groups, before, after, placed.concurrency, stage.wait)
        )
    return Progress(fresh, tuple(stages))


def _groups(stage: Stage, members: Sequence[Member]) -> tuple[PlacedGroup, ...]:
    if stage.selector:
        members = [each for each in members if selectors.matches(stage.selector, each.labels)]
        if not stage.groups:
            implicit = Group(
                stage.name, concurrency=stage.concurrency, allowed_failures=stage.allowed_failures
            )
            return (PlacedGroup(implicit, tuple(members)),)
    return tuple(
        PlacedGroup(group, tuple(member for member in members if _selects(group, member)))
        for group in stage.groups
    )


def _selects(group: Group, member: Member) -> bool:
    if group.selector:
        return selectors.matches(group.selector, member.labels)
    return member.group == group.name
