"""What a run looks like after a skip."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from apps.planning.progress import (
    FINISHED,
    SKIPPED,
    GateProgress,
    GroupProgress,
    MemberProgress,
    Progress,
    StageProgress,
    Status,
)


@dataclass(frozen=True, slots=True)
class SkipTargets:
    """Names by type of target. A wait has the name of the stage that it follows."""

    members: Collection[str] = ()
    groups: Collection[str] = ()
    stages: Collection[str] = ()
    waits: Collection[str] = ()


def apply_skip(progress: Progress, targets: SkipTargets) -> Progress:
    """Azure skips all that is unfinished inside a target: members, gates and a stage's wait."""
    return replace(
        progress, stages=tuple(_skip_in_stage(stage, targets) for stage in progress.stages)
    )


def _skip_in_stage(stage: StageProgress, targets: SkipTargets) -> StageProgress:
    is_skipped = stage.name in targets.stages
    groups = tuple(
        _skip_in_group(group, targets, is_skipped=is_skipped or group.name in targets.groups)
        for group in stage.groups
    )
    stage = replace(_skip_gates(stage) if is_skipped else stage, groups=groups)
    if is_skipped or stage.name in targets.waits:
        return replace(stage, wait_status=Status(SKIPPED))
    return stage


def _skip_in_group(
    group: GroupProgress, targets: SkipTargets, *, is_skipped: bool
) -> GroupProgress:
    members = tuple(
        _skip_item(member) if is_skipped or member.name in targets.members else member
        for member in group.members
    )
    return replace(_skip_gates(group) if is_skipped else group, members=members)


def _skip_gates[Scope: (StageProgress, GroupProgress)](scope: Scope) -> Scope:
    return replace(
        scope,
        before=tuple(map(_skip_item, scope.before)),
        after=tuple(map(_skip_item, scope.after)),
    )


def _skip_item[Item: (MemberProgress, GateProgress)](item: Item) -> Item:
    return item if item.status.state in FINISHED else replace(item, status=Status(SKIPPED))
