"""Unknown findings for the inputs of readiness that the regular sync reads.

Checks keep using the last copy of these inputs, so a known blocker stays. An expired copy, or one
whose last read failed, also makes the check unknown, so it never passes.
"""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from apps.clusters.models import Cluster
from apps.mirror.models import Reading
from apps.mirror.readings import Kind, request, subscription_key
from apps.planning.readiness import UNKNOWN, Finding, Situation
from apps.planning.readiness.evidence import check_freshness
from apps.planning.readiness.findings import SYNC
from apps.planning.readiness.registry import list_checks
from apps.planning.readiness.sources import get_region_key

LISTING_MAX_AGE = REVIEW_MAX_AGE = timedelta(minutes=15)
VERSIONS_MAX_AGE = WINDOWS_MAX_AGE = timedelta(hours=24)


class SyncedInput(NamedTuple):
    kind: Kind
    code: str  # Of the check that becomes unknown.
    title: str  # `{}` is the last segment of the reading's key.
    max_age: timedelta
    keys: Callable[[Situation, str], set[str]]  # From the situation and the fleet's key.


SYNCED_INPUTS = (
    SyncedInput(
        Kind.CLUSTERS,
        "cluster_unreadable",
        "The cluster listing of subscription {}",
        LISTING_MAX_AGE,
        lambda situation, _: {subscription_key(s.cluster.key) for s in situation.subjects},
    ),
    SyncedInput(
        Kind.VERSIONS,
        "version_not_in_region",
        "The list of Kubernetes versions in {}",
        VERSIONS_MAX_AGE,
        lambda situation, _: {get_region_key(s.region) for s in situation.subjects if s.catalogue},
    ),
    SyncedInput(
        Kind.MEMBERS,
        "not_covered",
        "The member listing of fleet {}",
        LISTING_MAX_AGE,
        lambda _, fleet_key: {fleet_key},
    ),
    SyncedInput(
        Kind.RUNS,
        "overlapping_run",
        "The run listing of fleet {}",
        LISTING_MAX_AGE,
        lambda _, fleet_key: {fleet_key},
    ),
)


def request_reads(situation: Situation, fleet_key: str) -> None:
    for row in SYNCED_INPUTS:
        request(row.kind, row.keys(situation, fleet_key))


def list_stale_input_findings(situation: Situation, fleet_key: str) -> list[Finding]:
    if not situation.remaining:
        return []
    codes = {check.code for check in list_checks(situation.upgrade.type)}
    inputs = {row: row.keys(situation, fleet_key) for row in SYNCED_INPUTS if row.code in codes}
    regions = {get_region_key(subject.region) for subject in situation.due}
    condition = Q(kind=Kind.WINDOWS, key__in=regions)
    for row, keys in inputs.items():
        condition |= Q(kind=row.kind, key__in=keys)
    readings = {(row.kind, row.key): row for row in Reading.objects.filter(condition)}
    findings = []
    for row, keys in inputs.items():
        for key in sorted(keys):
            reading = readings.get((row.kind, key)) or Reading()
            if stale := check_freshness(reading.read_at, reading.error, row.max_age, situation.now):
                message = f"{row.title.format(key.rpartition('/')[2])} {stale.reason}"
                findings.append(Finding(row.code, UNKNOWN, message, SYNC, read_at=stale.read_at))
    return [*findings, *_list_stale_window_findings(situation, readings)]


def list_stale_review_findings(reviewed_at: datetime | None) -> list[Finding]:
    """Return the finding to add to a run's findings that were stored at `reviewed_at`."""
    if not (stale := check_freshness(reviewed_at, "", REVIEW_MAX_AGE, timezone.now())):
        return []
    message = f"The last readiness check of this run {stale.reason}"
    remedy = "Check that fleetweb's workers are running."
    return [Finding("cluster_unreadable", UNKNOWN, message, remedy, read_at=stale.read_at)]


def _list_stale_window_findings(
    situation: Situation, readings: dict[tuple[str, str], Reading]
) -> Iterator[Finding]:
    """Windows have a read time for each cluster, but an error only for a whole region."""
    subjects = {s.cluster.key: s for s in situation.due if s.cluster.windows is not None}
    recently_read = Q(
        windows_due_at__gt=situation.now,
        windows_read_at__range=(situation.now - WINDOWS_MAX_AGE, situation.now),
    )
    rows = Cluster.objects.filter(key__in=subjects).exclude(recently_read)
    for key, read_at in rows.values_list("key", "windows_read_at"):
        subject = subjects[key]
        reading = readings.get((Kind.WINDOWS, get_region_key(subject.region))) or Reading()
        if stale := check_freshness(read_at, reading.error, WINDOWS_MAX_AGE, situation.now):
            message = f"Its list of maintenance windows {stale.reason}"
            yield Finding("window_too_late", UNKNOWN, message, SYNC, subject.name, stale.read_at)
