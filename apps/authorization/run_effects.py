"""What each write to a run or gate does to its clusters, whatever state the run is in."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from django.utils import timezone

from apps.evidence.survey import facts_of
from apps.fleets.selectors import roster
from apps.operations import registry
from apps.operations.effects import AffectedCluster, AffectedClusters, Effect
from apps.operations.models import Operation
from apps.planning import exposure
from apps.planning import progress as states
from apps.planning.forecast.due import is_aks, is_due_as_reported, target_in
from apps.planning.placement import place, progress_of
from apps.planning.plan import Plan
from apps.planning.progress import MemberProgress, Progress
from apps.planning.skipping import SkipTargets, apply_skip
from apps.planning.strategy import parse_stages
from apps.runs import rules
from apps.runs.approval_rules import get_approved_policy_ids
from apps.runs.editing import skipped_in
from apps.runs.models import Run

BUSY_OR_DONE = {states.RUNNING, states.STOPPING, states.COMPLETED}


def get_started_clusters(operation: Operation) -> AffectedClusters:
    def list_clusters() -> Iterable[AffectedCluster]:
        run = _get_run(operation)
        if registry.kinds[operation.kind].steps[operation.step + 1 :]:
            # Approval waits for the last step, when approvers can see the run as Azure has it.
            planned_keys = Plan(**operation.payload["plan"]).cluster_keys
            keys = planned_keys - {member.cluster_key for member in _list_finished(run.progress)}
            return [AffectedCluster(key, key.rpartition("/")[2], Effect.RELEASE) for key in keys]
        doubtful = _list_members_not_due(run, run.progress.members)
        return _describe_members(run, run.progress, Effect.START, doubtful=doubtful)

    return _build_result(operation, list_clusters, is_trigger=True)


def get_clusters_released_by_gate(operation: Operation) -> AffectedClusters:
    return _build_result(operation, lambda: _list_released(_get_run(operation)), is_trigger=True)


def get_clusters_advanced_by_skip(operation: Operation) -> AffectedClusters:
    is_moving = Run.objects.filter(pk=operation.payload["run"], state__in=states.MOVING).exists()

    def list_clusters() -> Iterator[AffectedCluster]:
        run, targets = _get_run(operation), _parse_targets(operation)
        skipped = apply_skip(run.progress, targets)
        # The skip may leave a stage with only members that Azure will skip by itself.
        changed_stage_members = [
            member
            for before, after in zip(run.progress.stages, skipped.stages, strict=True)
            if before.groups != after.groups
            for member in after.members
        ]
        doubtful = _list_members_not_due(run, changed_stage_members)
        yield from _list_advanced(run, skipped, doubtful)
        if is_moving:  # The next members take the place of the skipped ones at once.
            yield from _list_released(run)

    return _build_result(operation, list_clusters, is_trigger=is_moving)


def get_clusters_advanced_by_edit(operation: Operation) -> AffectedClusters:
    if operation.step:  # The later step only skips again what was skipped before the edit.
        return AffectedClusters()

    def list_clusters() -> Iterable[AffectedCluster]:
        run = _get_run(operation)
        placement = place(parse_stages(operation.payload["stages"]), roster(run.fleet))
        return _list_advanced(run, progress_of(placement, skipped_in(run)))

    return _build_result(operation, list_clusters, is_trigger=False)


def _get_run(operation: Operation) -> Run:
    return Run.objects.get(pk=operation.payload["run"])


def _build_result(
    operation: Operation,
    list_clusters: Callable[[], Iterable[AffectedCluster]],
    *,
    is_trigger: bool,
) -> AffectedClusters:
    return AffectedClusters(
        operation.arm_id.parent.key,
        list_clusters,
        is_trigger=is_trigger,
        run_id=operation.payload["run"],
        gate_id=operation.payload.get("gate"),
    )


def _parse_targets(operation: Operation) -> SkipTargets:
    names = defaultdict(set)
    for target in operation.payload["targets"]:
        names[target["type"]].add(target["name"])
    return SkipTargets(*(names[target_type] for target_type in rules.TARGET_TYPES))


def _list_finished(progress: Progress) -> list[MemberProgress]:
    return [member for member in progress.members if member.status.state in states.FINISHED]


def _list_released(run: Run) -> list[AffectedCluster]:
    return [
        AffectedCluster(member.cluster_key, member.name, Effect.RELEASE)
        for member in run.progress.members
        if member.status.state not in states.FINISHED
    ]


def _list_advanced(
    run: Run, changed: Progress, doubtful: Collection[str] = ()
) -> Iterator[AffectedCluster]:
    keys_by_effect = {
        Effect.REMOVE_GATE: exposure.list_clusters_losing_gate(
            run.progress, changed, doubtful=doubtful
        ),
        Effect.SHORTEN_WAIT: exposure.list_clusters_losing_wait(run.progress, changed),
    }
    for effect, keys in keys_by_effect.items():
        for cluster in _describe_members(run, changed, effect, doubtful=doubtful) if keys else ():
            if cluster.key in keys:
                yield cluster


def _describe_members(
    run: Run, progress: Progress, effect: Effect, *, doubtful: Collection[str]
) -> Iterator[AffectedCluster]:
    """Yield each member of `progress` that is still to be upgraded, with the gates before it."""
    policy_ids_by_gate = get_approved_policy_ids(run)
    stage_names = {member.name: stage.name for stage, _, member in progress.walk()}
    for member, gates in exposure.guarding_gates(progress, doubtful=doubtful).items():
        passed_gates = [gate for gate in gates if gate.status.state == states.COMPLETED]
        yield AffectedCluster(
            member.cluster_key,
            member.name,
            effect,
            stage=stage_names[member.name],
            has_gate_ahead=len(passed_gates) < len(gates),
            approved_policy_ids=frozenset().union(
                *(policy_ids_by_gate.get(gate.key, ()) for gate in passed_gates)
            ),
        )


def _list_members_not_due(run: Run, members: list[MemberProgress]) -> set[str]:
    """Return the names of those `members` that Azure may skip by itself when it reaches them."""
    waiting = [member for member in members if member.status.state not in BUSY_OR_DONE]
    clusters = facts_of({member.cluster_key for member in waiting})
    target, today = target_in(None, run.upgrade), timezone.now().date()
    due_keys = {
        key
        for key, cluster in clusters.items()
        if is_aks(key, cluster) and is_due_as_reported(cluster, run.upgrade, target, today)
    }
    return {member.name for member in waiting if member.cluster_key not in due_keys}
