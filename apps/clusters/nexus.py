"""Reading Operator Nexus clusters from Azure, and linking Arc members to them."""

from datetime import datetime, timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from apps.clusters.models import Cluster
from apps.clusters.secrets import without_secrets
from apps.gateway import azure
from apps.gateway.concurrency import map_requests
from apps.gateway.errors import UNREGISTERED, AzureError, NotFound, Rejected
from apps.mirror import readings
from apps.mirror.store import read_one, store
from apps.operations.services import pending
from apps.planning.documents import Document
from apps.planning.ids import ResourceId

CLUSTERS = "providers/Microsoft.NetworkCloud/kubernetesClusters"
POOLS_KEEP = timedelta(minutes=15)
POOLS_AT_ONCE = 48
# What an Arc cluster shows of its Nexus cluster.
SHOWN = ("kubernetes_version", "minor", "version_order", "version_confirmed", "location")


def refresh(subscription: ResourceId) -> None:
    read_at = timezone.now()
    listed = Cluster.objects.filter(
        kind=Cluster.Kind.NEXUS, subscription=subscription.subscription, gone_at=None
    )
    try:
        documents = azure.list_all(f"{subscription}/{CLUSTERS}")
    except Rejected as error:
        unused = error.status in {403, 404} or error.code in {UNREGISTERED, "InvalidResourceType"}
        if unused and not listed.exists():
            return
        raise
    store(Cluster, documents, read_at=read_at, all_of=listed)
    link_arc_clusters()
    more_pools = _read_pools(listed)
    if more_pools or pending().filter(key__in=listed.values("key")).exists():
        follow(subscription)


def follow(resource: ResourceId) -> None:
    """Have the clusters of this resource's subscription read again soon."""
    readings.request(readings.Kind.NEXUS, [readings.subscription_key(resource.key)])


def read(resource: ResourceId) -> Document | None:
    def keep(document: Document, read_at: datetime) -> None:
        as_listed = {name: value for name, value in document.items() if name != "eTag"}
        store(Cluster, [as_listed], read_at=read_at)

    document = read_one(Cluster, resource, keep)
    link_arc_clusters()
    return document


def link_arc_clusters() -> None:
    """We do not read Arc clusters, so one that stands for a Nexus cluster borrows its facts."""
    present = Cluster.objects.present()
    sources = {row.arc_key: row for row in present.exclude(arc_key="").only("arc_key", *SHOWN)}
    for arc in present.filter(kind=Cluster.Kind.ARC).only("key", "nexus_cluster", *SHOWN):
        source = sources.get(arc.key, Cluster())
        fields = {name: getattr(source, name) for name in SHOWN} | {"nexus_cluster_id": source.pk}
        if any(getattr(arc, name) != value for name, value in fields.items()):
            present.filter(pk=arc.pk).update(**fields)


def _read_pools(clusters: QuerySet[Cluster]) -> bool:
    """Read those that may have changed, and say whether more are due."""
    read_at = timezone.now()
    current = Q(agent_pools_read_at__gte=F("changed_at"))
    current &= Q(agent_pools_read_at__gt=read_at - POOLS_KEEP)
    oldest_first = F("agent_pools_read_at").asc(nulls_first=True)
    due = list(clusters.exclude(current).order_by(oldest_first).only("resource_id"))
    results = list(map_requests(_try_pools, due[:POOLS_AT_ONCE]))
    for cluster, found in zip(due, results, strict=False):
        if not isinstance(found, AzureError):
            row = Cluster.objects.filter(pk=cluster.pk).exclude(agent_pools_read_at__gt=read_at)
            row.update(agent_pools=without_secrets(found), agent_pools_read_at=read_at)
    if errors := [found for found in results if isinstance(found, AzureError)]:
        raise errors[0]
    return len(due) > POOLS_AT_ONCE


def _try_pools(cluster: Cluster) -> list[Document] | AzureError:
    try:
        return azure.list_all(f"{cluster.resource_id}/agentPools")
    except NotFound:  # Deleted since it was listed.
        return []
    except AzureError as error:
        return error
