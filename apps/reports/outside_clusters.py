"""Recording a cluster's new version or window, when no run or operation explains it."""

from collections import defaultdict
from datetime import datetime

from django.db.models import Q
from django.utils import timezone

from apps.audit import log
from apps.clusters.models import Cluster
from apps.clusters.upgrades import UPGRADE
from apps.fleets.models import Member
from apps.mirror import readings
from apps.mirror.store import Change, Event, observers
from apps.operations.models import Operation
from apps.planning import progress as states
from apps.planning.exposure import guarding_gates
from apps.planning.reached import UPGRADE_STATES
from apps.planning.success_history import get_upgrade_origin
from apps.planning.versions import Version
from apps.reports.outside import SOMEONE, author, in_flight
from apps.runs.models import Run
from apps.runs.reviews import SETTLING
from apps.runs.rules import STARTS


def _observe_versions(changes: list[Change[Cluster]]) -> None:
    moved = [
        (change, was)
        for change in changes
        if change.event == Event.EDITED
        and (was := _get_previous_version(change))
        and change.row.kubernetes_version not in {was, ""}
    ]
    if not moved:
        return
    expected = _expected([change.row for change, _ in moved])
    for change, was in moved:
        cluster, now = change.row, change.row.kubernetes_version
        if _minor(now) not in expected[cluster.key]:
            log.record(
                "cluster.upgraded_outside",
                actor=author(change),
                subject=f"Cluster {cluster.name} was upgraded outside any run that fleetweb knows",
                key=cluster.key,
                door=log.AZURE,
                before={"kubernetes_version": was},
                after={"kubernetes_version": now},
            )


def _get_previous_version(change: Change[Cluster]) -> str:
    """Return the version that the cluster moved from, or "" while it is still upgrading.

    AKS reports the target as soon as an upgrade starts, which can be before the run that started
    it has been read. The change is therefore judged when the upgrade ends.
    """
    cluster, previous = change.row.facts, Cluster.columns(change.before)
    if not cluster or cluster.state in UPGRADE_STATES:
        return ""
    if previous["state"] in UPGRADE_STATES:
        return get_upgrade_origin(change.row.success_history, cluster)
    return str(previous["kubernetes_version"])


def _expected(clusters: list[Cluster]) -> dict[str, set[str]]:
    """By key: the minors that a run or an operation was taking the cluster to."""
    expected = defaultdict(set)
    keys = [each.key for each in clusters]
    kind = readings.Kind.NEXUS if clusters[0].kind == Cluster.Kind.NEXUS else readings.Kind.CLUSTERS
    last_read = readings.read_times(kind).get(readings.subscription_key(keys[0]))
    since = (last_read or timezone.now()) - SETTLING

    sent = Operation.objects.filter(Q(sends__gt=0) | Q(step__gt=0), kind=UPGRADE, key__in=keys)
    # Nexus may carry on after we have given up on it.
    for operation in sent.exclude(state=Operation.State.DONE, finished_at__lt=since):
        expected[operation.key].add(_minor(operation.payload["to"]))

    fleets = Member.objects.filter(cluster__key__in=keys).values("fleet")
    runs = Run.objects.filter(fleet__in=fleets).exclude(kubernetes_version="")
    starting = {
        key for key, kind in in_flight(runs.values_list("key", flat=True)) if kind in STARTS
    }
    recent = Q(state__in=states.MOVING, gone_at=None) | Q(changed_at__gte=since)
    for run in runs.filter(recent | Q(key__in=starting)):
        for key in _reached(run, since, moving=run.state in states.MOVING or run.key in starting):
            expected[key].add(_minor(run.kubernetes_version))
    return expected


def _reached(run: Run, since: datetime, *, moving: bool) -> list[str]:
    """The clusters that it may have worked on. Our copy of the run can be behind theirs."""
    held = {
        member.name
        for member, gates in guarding_gates(run.progress).items()
        if any(gate.status.state != states.COMPLETED for gate in gates)
    }
    return [
        member.cluster_key
        for member in run.progress.members
        if member.status.state != states.SKIPPED
        and member.name not in held
        and (
            (moving and member.status.state != states.COMPLETED)
            or (member.status.started_at and (member.status.completed_at or since) >= since)
        )
    ]


def _minor(text: str) -> str:
    """A run may name only the minor, and leave the patch to Azure."""
    version = Version.parse(text)
    return str(version.line) if version else text


def _observe_windows(changes: list[Change[Cluster]]) -> None:
    for change in changes:
        cluster, old, new = change.row, change.before, change.row.windows
        if new is None:
            continue
        names = {
            f"{cluster.key}/maintenanceconfigurations/{name}": name
            for name in new | old
            if old.get(name) != new.get(name)
        }
        for key in sorted(names.keys() - {key for key, _ in in_flight(names)}):
            name = names[key]
            event = Event.EDITED if name in old else Event.CREATED
            event = event if name in new else Event.DELETED
            log.record(
                f"window.{event}_outside",
                actor=SOMEONE,
                subject=f"Window {name} of {cluster.name} was {event} directly in Azure",
                key=key,
                door=log.AZURE,
                before=old.get(name),
                after=new.get(name),
            )


observers[Cluster, "document"] = _observe_versions
observers[Cluster, "windows"] = _observe_windows
