"""The columns that are derived from a cluster's document, so that lists need not parse it."""

from typing import Any

from apps.planning import estate, nexus, reached
from apps.planning.documents import Document
from apps.planning.ids import ResourceId
from apps.planning.success_history import apply_history, update_history
from apps.planning.versions import Version


def derive_columns(document: Document, previous_history: Document) -> dict[str, Any]:
    """Return the column values for `document`, given the row's previous `success_history`."""
    is_nexus = ResourceId(document["id"]).type == nexus.TYPE
    cluster = nexus.facts(document) if is_nexus else estate.Cluster.of_aks(document)
    history = update_history(previous_history, cluster)
    cluster = apply_history(history, cluster)
    lowest_version = reached.get_lowest_version(cluster)
    return {
        "location": cluster.location,
        "kubernetes_version": str(cluster.version or ""),
        "minor": str(lowest_version.line) if lowest_version else "",
        "version_order": _get_sort_key(lowest_version) if lowest_version else 0,
        "version_confirmed": reached.is_version_confirmed(cluster),
        "success_history": history,
        "state": _get_state(cluster),
        "lts": cluster.lts,
        "node_count": sum(pool.nodes for pool in cluster.pools),
        "trailing_pools": len(reached.list_trailing_pools(cluster)),
        "arc_key": nexus.Nexus.parse(document).arc_key if is_nexus else "",
    }


def _get_state(cluster: estate.Cluster) -> str:
    """Return the provisioning state, unless it would hide a power-off or a failed pool."""
    if cluster.stopped:
        return "Stopped"
    failures = (pool.state for pool in cluster.pools if pool.state in reached.FAILURE_STATES)
    return next(failures, cluster.state) if cluster.state == reached.SUCCEEDED else cluster.state


def _get_sort_key(version: Version) -> int:
    sort_key = 0
    for part in (version.major, version.minor, version.patch, version.bundle):
        sort_key = sort_key * 20_000 + part + 1
    return sort_key
