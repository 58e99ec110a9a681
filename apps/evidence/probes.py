"""Requesting fetches of the readiness data sources, and loading their results."""

from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.evidence.models import Probe
from apps.jobs.locking import reschedule
from apps.planning.estate import Cluster
from apps.planning.paths import Region, region_of
from apps.planning.readiness import SOURCES, DataSource, Evidence, FetchRecord, Needs
from apps.planning.readiness.evidence import MAX_CLOCK_SKEW
from apps.planning.readiness.sources import LATEST_IMAGES, get_pool_key, get_region_key
from apps.planning.versions import NodeImage

# A failed fetch is retried after this long, or after its source's refresh interval if shorter.
RETRY_INTERVAL = timedelta(minutes=30)


def want(needs: Needs, *, anew: bool = False) -> None:
    """Have workers read whatever of this is missing or old, or with `anew`, all of it."""
    for source, regions_by_key in needs.items():
        _request_fetches(source, regions_by_key, force=anew)


def outstanding(needs: Needs) -> int:
    return _rows(needs).filter(wanted=True).count()


def is_fetching_outdated_data(needs: Needs, *, timeout: timedelta) -> bool:
    """Whether a fetch requested less than `timeout` ago will replace missing or outdated data.

    Routine refreshes and retries are left out: in a large fleet, one is always in progress.
    """
    now, outdated = timezone.now(), Q()
    for source in needs:
        condition = Q(read_at=None) | Q(read_at__lt=now - 2 * source.refresh_interval)
        if source.uses_aks_request_limit:
            condition &= Q(error="")
        outdated |= Q(condition, kind=source.kind)
    return _rows(needs).filter(outdated, wanted=True, due_at__gt=now - timeout).exists()


def evidence_for(needs: Needs) -> Evidence:
    rows = _rows(needs).values_list("kind", "key", "items", "read_at", "error")
    records = [FetchRecord(SOURCES[row[0]], *row[1:]) for row in rows]
    return Evidence.from_records(records, timezone.now())


def latest_images(clusters: Collection[Cluster]) -> dict[str, dict[str, NodeImage]]:
    """Each pool's newest image, by cluster key and pool name, as far as it has been read."""
    pools = {
        get_pool_key(cluster.key, pool.name): (cluster, pool)
        for cluster in clusters
        for pool in cluster.pools
    }
    needs: Needs = {LATEST_IMAGES: {key: region_of(cluster) for key, (cluster, _) in pools.items()}}
    want(needs)
    evidence = evidence_for(needs)
    images: dict[str, dict[str, NodeImage]] = {}
    for key, (cluster, pool) in pools.items():
        if (read := evidence.get(LATEST_IMAGES, key)) and read.value:
            images.setdefault(cluster.key, {})[pool.name] = read.value
    return images


def _request_fetches(
    source: DataSource[Any], regions_by_key: Mapping[str, Region], *, force: bool
) -> None:
    now, rows = timezone.now(), Probe.objects.filter(kind=source.kind, key__in=regions_by_key)
    new_probes = [
        Probe(
            kind=source.kind,
            key=key,
            region=get_region_key(regions_by_key[key]) if source.uses_aks_request_limit else "",
        )
        for key in sorted(regions_by_key.keys() - set(rows.values_list("key", flat=True)))
    ]
    Probe.objects.bulk_create(new_probes, ignore_conflicts=True)
    # `due_at` of a probe that is not wanted is the time of its last attempt.
    max_interval = timedelta() if force else source.refresh_interval
    # Forcing does not repeat a successful fetch of a large listing that rarely changes.
    interval = source.refresh_interval if source.refresh_interval > RETRY_INTERVAL else max_interval
    stale = rows.filter(
        Q(due_at__lt=now - interval)
        | (Q(due_at__lt=now - min(max_interval, RETRY_INTERVAL)) & ~Q(error=""))
        | Q(due_at__gt=now + MAX_CLOCK_SKEW),
        wanted=False,
    )
    if stale.exists():  # Most calls find nothing, and so take no write lock.
        reschedule(stale, wanted=True, due_at=now, held_until=now)


def _rows(needs: Needs) -> QuerySet[Probe]:
    conditions = [Q(kind=source.kind, key__in=list(keys)) for source, keys in needs.items()]
    return Probe.objects.filter(Q(pk__in=[]) | Q(*conditions, _connector=Q.OR))
