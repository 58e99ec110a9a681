"""What a write to a cluster itself does to its upgrade."""

from collections.abc import Iterator

from apps.approvals import protection
from apps.clusters.models import Cluster
from apps.operations.effects import AffectedCluster, AffectedClusters, Effect
from apps.operations.models import Operation
from apps.planning import progress as states
from apps.runs.models import Run
from apps.runs.rules import list_freeze_keys


def get_cluster_affected_by_window(operation: Operation) -> AffectedClusters:
    cluster = Cluster.objects.only("key", "name").get(pk=operation.payload["cluster"])
    scope_key = protection.get_fleet_key(cluster.key) or cluster.key

    def list_clusters() -> Iterator[AffectedCluster]:
        yield AffectedCluster(cluster.key, cluster.name, Effect.CHANGE_WINDOW)
        moving_runs = Run.objects.present().filter(fleet__key=scope_key, state__in=states.MOVING)
        if any(cluster.key in list_freeze_keys(run) for run in moving_runs.defer("document")):
            yield AffectedCluster(cluster.key, cluster.name, Effect.RELEASE)

    return AffectedClusters(scope_key, list_clusters)


def get_cluster_started_by_nexus_upgrade(operation: Operation) -> AffectedClusters:
    return protection.describe_nexus_upgrade(Cluster.objects.get(pk=operation.payload["cluster"]))
