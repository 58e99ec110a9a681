"""Each cluster's past upgrades, and what forecasts learn from them."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import Count, Max, QuerySet, Sum

from apps.fleets.models import Fleet
from apps.mirror.memory import ParseCache
from apps.planning import progress as states
from apps.planning.forecast import History, PastUpgrade
from apps.planning.progress import MemberProgress, Progress
from apps.planning.strategy import APPROVAL
from apps.runs.models import ClusterUpgrade, Gate, Run

WORKED_ON = {states.RUNNING, states.COMPLETED, states.FAILED}
PER_CLUSTER, FROM_ELSEWHERE, APPROVALS = 5, 200, 50

_past_upgrade_cache = ParseCache[tuple[PastUpgrade, ...]](max_size=16)


def note(
    run: Run, moved: list[MemberProgress], before: Progress | None, *, seen_at: datetime
) -> None:
    """A run that is new to us is left to its first review, which keeps a first sync quick."""
    if before:
        _store(run, moved, {member.name: member.status.state for member in before.members}, seen_at)


def catch_up_on(run: Run) -> None:
    noted = set(run.upgrades.values_list("member", flat=True))
    _store(run, [each for each in run.progress.members if each.name not in noted], {}, None)


def _store(
    run: Run, moved: list[MemberProgress], was: dict[str, str], seen_at: datetime | None
) -> None:
    seen_running = running_since(run)
    rows = []
    for member in moved:
        status, running_at = member.status, seen_running.get(member.name)
        if status.state == states.RUNNING and member.name in was:
            waited = was[member.name] != states.NOT_STARTED
            running_at = seen_at if waited else status.started_at
        if status.state in WORKED_ON:
            rows.append(
                ClusterUpgrade(
                    run=run,
                    member=member.name,
                    cluster_key=member.cluster_key,
                    state=status.state,
                    started_at=status.started_at,
                    running_at=running_at,
                    ended_at=status.completed_at,
                )
            )
    ClusterUpgrade.objects.bulk_create(
        rows,
        update_conflicts=True,
        unique_fields=["run", "member"],
        update_fields=["state", "started_at", "running_at", "ended_at"],
    )


def running_since(run: Run) -> dict[str, datetime]:
    return {name: at for name, at in run.upgrades.values_list("member", "running_at") if at}


def to_learn_from(fleet: Fleet, cluster_keys: Collection[str], upgrade_type: str) -> History:
    """These clusters' own latest upgrades and this fleet's approvals, or else other people's."""
    approved = Gate.objects.filter(state=states.COMPLETED, type=APPROVAL).order_by("-id")
    spans = approved.values_list("opened_at", "closed_at")
    return History(
        _list_past_upgrades(frozenset(cluster_keys), upgrade_type),
        [
            closed - opened
            for opened, closed in list(spans.filter(fleet=fleet)[:APPROVALS]) or spans[:APPROVALS]
            if opened and closed
        ],
    )


def _completed(upgrade_type: str) -> QuerySet[ClusterUpgrade]:
    # A join would visit the run's large row once for every member.
    alike = Run.objects.filter(upgrade_type=upgrade_type)
    return ClusterUpgrade.objects.filter(state=states.COMPLETED, run__in=alike)


def _list_past_upgrades(cluster_keys: frozenset[str], upgrade_type: str) -> tuple[PastUpgrade, ...]:
    done = _completed(upgrade_type)
    # A member does not leave Completed, so the result changes only with the set of rows.
    row_set = done.aggregate(Count("pk"), Sum("pk"), Max("ended_at"))
    cache_key = cluster_keys, upgrade_type, tuple(row_set.values())
    if (upgrades := _past_upgrade_cache.get(cache_key)) is not None:
        return upgrades
    times = done.values_list("cluster_key", "started_at", "ended_at", "running_at")
    rows = list(times.filter(cluster_key__in=cluster_keys)[: PER_CLUSTER * len(cluster_keys)])
    if len({row[0] for row in rows}) < len(cluster_keys):
        rows += times.exclude(cluster_key__in=cluster_keys)[:FROM_ELSEWHERE]
    upgrades = tuple(
        PastUpgrade(key, upgrade_type, started, ended, running)
        for key, started, ended, running in rows
        if started and ended
    )
    return _past_upgrade_cache.put(cache_key, upgrades)
