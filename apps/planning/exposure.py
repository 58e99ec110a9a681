"""Which approval gates and waits stand between a run and each of its members."""

from collections.abc import Collection
from datetime import timedelta

from apps.planning.progress import (
    FINISHED,
    SKIPPED,
    GateProgress,
    GroupProgress,
    MemberProgress,
    Progress,
    StageProgress,
)
from apps.planning.strategy import APPROVAL

# A gate's stage, group (empty for a stage's own gate), timing and position in its list.
type GateAddress = tuple[str, str, str, int]


def guarding_gates(
    progress: Progress, *, doubtful: Collection[str] = ()
) -> dict[MemberProgress, tuple[GateProgress, ...]]:
    """For each member still to be upgraded: the gates before its group and its stage, and after
    the stage before. An approval given stages earlier says nothing about this one.

    `doubtful` names members that may be upgraded or may drop out.
    """
    found = {}
    inherited: tuple[GateProgress, ...] = ()
    for stage in progress.stages:
        for group in stage.groups:
            gates = tuple(filter(_holds, inherited + stage.before + group.before))
            for member in group.members:
                if member.status.state not in FINISHED:
                    found[member] = gates
        # Azure may skip a stage in which nobody is left, and its gates with it.
        reached = any(gate.key for gate in stage.after)
        inherited = stage.after if reached or _has_members(stage, doubtful) else ()
    return found


def get_open_gates_by_cluster(
    progress: Progress, *, doubtful: Collection[str] = ()
) -> dict[str, dict[GateAddress, GateProgress]]:
    """For each cluster still to be upgraded, return every gate that must open before it starts."""
    gates_by_cluster = {}
    earlier_gates: dict[GateAddress, GateProgress] = {}
    for stage in progress.stages:
        entry_gates = earlier_gates | _get_open_gates(stage, stage, "Before", doubtful)
        earlier_gates = entry_gates | _get_open_gates(stage, stage, "After", doubtful)
        for group in stage.groups:
            before_group = _get_open_gates(stage, group, "Before", doubtful)
            earlier_gates |= before_group | _get_open_gates(stage, group, "After", doubtful)
            group_gates = entry_gates | before_group
            for member in group.members:
                if member.status.state not in FINISHED:
                    gates_by_cluster[member.cluster_key] = group_gates
    return gates_by_cluster


def list_clusters_losing_gate(
    before: Progress, after: Progress, *, doubtful: Collection[str] = ()
) -> set[str]:
    """Return the clusters that wait for some gate in `before` and no longer do in `after`."""
    old, new = (
        get_open_gates_by_cluster(before),
        get_open_gates_by_cluster(after, doubtful=doubtful),
    )
    return {key for key in old.keys() & new.keys() if old[key].keys() - new[key].keys()}


def behind_a_gate(progress: Progress) -> set[str]:
    """The clusters that come after the first approval gate, however much later."""
    found, gated = set(), False
    for stage in progress.stages:
        gated = gated or any(map(_holds, stage.before))
        for group in stage.groups:
            if gated or any(map(_holds, group.before)):
                found |= {member.cluster_key for member in group.members}
        inner = (gate for group in stage.groups for gate in group.before + group.after)
        gated = gated or any(map(_holds, (*inner, *stage.after)))
    return found


def list_clusters_losing_wait(before: Progress, after: Progress) -> set[str]:
    """Return the clusters for which `after` removes or shortens a wait of `before`."""
    old, new = _waits_before(before), _waits_before(after)
    return {
        key
        for key in old.keys() & new.keys()
        if any(new[key].get(stage, timedelta()) < wait for stage, wait in old[key].items())
    }


def _waits_before(progress: Progress) -> dict[str, dict[str, timedelta]]:
    found: dict[str, dict[str, timedelta]] = {}
    waits: dict[str, timedelta] = {}
    for stage in progress.stages:
        found |= {m.cluster_key: waits for m in stage.members if m.status.state not in FINISHED}
        over = stage.wait_status and stage.wait_status.state in FINISHED
        if not over:
            waits = {**waits, stage.name: stage.wait}
    return found


def _holds(gate: GateProgress) -> bool:
    return gate.gate.type == APPROVAL and gate.status.state != SKIPPED


def _has_members(scope: StageProgress | GroupProgress, doubtful: Collection[str]) -> bool:
    return any(
        member.name not in doubtful and member.status.state != SKIPPED for member in scope.members
    )


def _get_open_gates(
    stage: StageProgress,
    scope: StageProgress | GroupProgress,
    timing: str,
    doubtful: Collection[str],
) -> dict[GateAddress, GateProgress]:
    """A gate that the run has not reached counts only while its scope has members."""
    gates = scope.before if timing == "Before" else scope.after
    group_name = "" if scope is stage else scope.name
    return {
        (stage.name, group_name, timing, index): gate
        for index, gate in enumerate(gates)
        if gate.status.state not in FINISHED and (gate.key or _has_members(scope, doubtful))
    }
