"""What each component of a cluster ran when it was last read in the state Succeeded.

Azure keeps no such record. It shows which version a failed upgrade started from, and that a pool
which is Scaling or Updating had already reached the version that it reports.
"""

from dataclasses import replace

from apps.planning.documents import Document, dig
from apps.planning.estate import Cluster, LastSuccess, Pool
from apps.planning.reached import FAILURE_STATES, SUCCEEDED, UPGRADE_STATES, Component
from apps.planning.versions import Version

CONTROL_PLANE_KEY = ""  # Every other key of a history is a pool name.


def update_history(history: Document, cluster: Cluster) -> Document:
    """Return `history` advanced by one read of `cluster`. Deleted pools are dropped."""
    components: dict[str, Component] = {pool.name: pool for pool in cluster.pools}
    components[CONTROL_PLANE_KEY] = cluster
    return {
        key: entry
        for key, component in components.items()
        if (entry := _update_entry(history.get(key), component))
    }


def apply_history(history: Document, cluster: Cluster) -> Cluster:
    """Return `cluster` with `last_success` set on each component that is not Succeeded."""
    if cluster.state == SUCCEEDED and all(pool.state == SUCCEEDED for pool in cluster.pools):
        return cluster
    pools = tuple(_apply_entry(history.get(pool.name), pool) for pool in cluster.pools)
    return _apply_entry(history.get(CONTROL_PLANE_KEY), replace(cluster, pools=pools))


def get_upgrade_origin(history: Document, cluster: Cluster) -> str:
    """Return the control plane's last confirmed version before the latest read, or ""."""
    name = "previous_version" if cluster.state == SUCCEEDED else "version"
    return str(dig(history, CONTROL_PLANE_KEY, name, default=""))


def _update_entry(entry: Document | None, component: Component) -> Document | None:
    image = component.image if isinstance(component, Pool) else None
    reported = {"version": str(component.version or ""), "image": str(image or "")}
    if component.state == SUCCEEDED:
        previous_version = entry["version"] if entry else reported["version"]
        return reported | {"is_current": True, "previous_version": previous_version}
    if not entry:
        return None
    is_unchanged = all(entry[name] == value for name, value in reported.items())
    is_unrelated_operation = component.state not in FAILURE_STATES | UPGRADE_STATES
    return entry | {"is_current": entry["is_current"] and is_unchanged and is_unrelated_operation}


def _apply_entry[C: (Cluster, Pool)](entry: Document | None, component: C) -> C:
    if not entry or component.state == SUCCEEDED:
        return component
    version = Version.parse(entry["version"])
    last_success = LastSuccess(version, entry["is_current"]) if version else None
    return replace(component, last_success=last_success)
