"""Reading clusters, versions and windows from Azure."""

import json
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from apps.clusters import nexus
from apps.clusters.models import Cluster, Region
from apps.gateway import azure, throttle
from apps.gateway.concurrency import map_requests
from apps.gateway.errors import AzureError, NotFound, Unclear
from apps.gateway.pages import MALFORMED
from apps.jobs.clock import match_newer
from apps.jobs.locking import lock_rows, reschedule, update_in_order
from apps.mirror import readings
from apps.mirror.store import store, store_column
from apps.planning.documents import Document
from apps.planning.ids import ResourceId

AKS = "providers/Microsoft.ContainerService"
WINDOWS_KEEP = timedelta(hours=6)
WINDOWS_KEEP_WITH_WORK = timedelta(minutes=10)


def clusters(subscription: ResourceId) -> None:
    read_at = timezone.now()
    documents = azure.list_aks_clusters(subscription)
    # `stand_ins` inserts in the same order, so that concurrent inserts cannot deadlock.
    documents.sort(key=lambda document: str(document.get("id")).lower())
    listed = Cluster.objects.filter(kind=Cluster.Kind.AKS, subscription=subscription.subscription)
    changes = store(Cluster, documents, read_at=read_at, all_of=listed)
    readings.request(readings.Kind.WINDOWS, (c.row.region_key for c in changes if not c.before))


def versions(region: ResourceId) -> None:
    read_at = timezone.now()
    document = azure.fetch(f"{region.parent}/{AKS}/locations/{region.name}/kubernetesVersions")
    if not isinstance(document.get("values"), list):
        raise Unclear(MALFORMED)
    store(Region, [{**document, "id": region.key}], read_at=read_at)


def windows(region: ResourceId) -> None:
    """Read as many due windows as the throttle allows, and ask to be called again for the rest."""
    read_at = timezone.now()
    here = Q(subscription=region.subscription, location=region.name)
    due = readable_aks().filter(here).exclude(windows_due_at__gt=timezone.now())
    due = due.order_by(F("windows_read_at").asc(nulls_first=True))
    wanted = sorted(due.only("resource_id", "windows", "windows_due_at"), key=_urgency)
    batch = wanted[: throttle.take_aks_calls(region.key, len(wanted))]
    results = list(map_requests(_try_windows, batch))
    _store_windows(zip(batch, results, strict=True), read_at)
    if errors := [result for result in results if isinstance(result, AzureError)]:
        raise errors[0]
    if len(batch) < len(wanted):
        readings.request(readings.Kind.WINDOWS, [region.key])


def windows_of(cluster: Cluster) -> dict[str, Document] | None:
    """Read one cluster's windows now, by name in lower case. None if the cluster is gone."""
    read_at = timezone.now()
    found = _try_windows(cluster)
    if isinstance(found, AzureError):
        raise found
    _store_windows([(cluster, found)], read_at)
    return _by_name(found)


def readable_aks() -> QuerySet[Cluster]:
    return Cluster.objects.present().filter(kind=Cluster.Kind.AKS).exclude(location="")


def hasten_windows(keys: Iterable[str]) -> None:
    """These clusters have work ahead, so read their windows before the others'."""
    now = timezone.now()
    stale = readable_aks().filter(key__in=list(keys))
    stale = stale.exclude(windows_read_at__gt=now - WINDOWS_KEEP_WITH_WORK)
    stale = stale.exclude(windows_due_at__lt=now - WINDOWS_KEEP)
    if regions := {Region.key_for(*pair) for pair in stale.values_list("subscription", "location")}:
        reschedule(stale, windows_due_at=now - 2 * WINDOWS_KEEP)
        readings.request(readings.Kind.WINDOWS, regions)


def stand_ins(resource_ids: Iterable[str]) -> dict[str, int]:
    """Row IDs by key, adding an empty row for each cluster that we have not read."""
    wanted = {resource.key: resource for resource in map(ResourceId, resource_ids)}
    rows = Cluster.objects.filter(key__in=wanted)
    known = dict(rows.values_list("key", "id"))
    update_in_order(rows.filter(changed_at=None, gone_at__isnull=False), gone_at=None)
    if missing_keys := sorted(wanted.keys() - known):
        missing = [Cluster(**Cluster.identity(wanted[key])) for key in missing_keys]
        Cluster.objects.bulk_create(missing, ignore_conflicts=True)
        nexus.link_arc_clusters()
        known = dict(rows.values_list("key", "id"))
    return known


def _urgency(cluster: Cluster) -> float:
    unread = timezone.now() - WINDOWS_KEEP
    return (cluster.windows_due_at or unread).timestamp()


def _try_windows(cluster: Cluster) -> list[Document] | AzureError | None:
    try:
        return azure.list_all(f"{cluster.resource_id}/maintenanceConfigurations")
    except NotFound:  # Deleted since it was listed, so its windows are unknown.
        return None
    except AzureError as error:
        return error


@transaction.atomic
def _store_windows(results: Iterable[tuple[Cluster, object]], read_at: datetime) -> None:
    # Most clusters share their windows, so those with the same before and after share a write.
    alike = defaultdict(list)
    for cluster, found in results:
        if isinstance(found, list | None):
            alike[json.dumps([cluster.windows, _by_name(found)])].append(cluster.pk)
    times = {"windows_read_at": read_at, "windows_due_at": read_at + WINDOWS_KEEP}
    # The groups are not in primary key order, so all their rows are locked first.
    lock_rows(Cluster.objects.filter(pk__in=[pk for ids in alike.values() for pk in ids]))
    newer = match_newer("windows_read_at", than=read_at)
    for change, ids in alike.items():
        rows = Cluster.objects.filter(pk__in=ids).exclude(newer)
        store_column(rows, "windows", json.loads(change)[1], **times)


def _by_name(found: list[Document] | None) -> dict[str, Document] | None:
    if found is None:
        return None
    return {each["name"].lower(): each.get("properties") or {} for each in found}
