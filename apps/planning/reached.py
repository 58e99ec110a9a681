"""The single definition of "has reached version X".

AKS reports the target version from the moment an upgrade starts, and keeps reporting it after a
failure. A reported version therefore counts only together with the provisioning state.
"""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from apps.planning.estate import NEXUS, Cluster, Pool
from apps.planning.progress import CONTROL_PLANE_ONLY, FULL, NODE_IMAGE_ONLY
from apps.planning.versions import Version

SUCCEEDED = "Succeeded"
# Error is the detailed status of a Nexus cluster.
FAILURE_STATES = frozenset({"Failed", "Canceled", "Canceling", "Error"})
UPGRADE_STATES = frozenset({"Upgrading", "UpgradingNodeImageVersion"})

# A Cluster stands for its control plane.
Component = Cluster | Pool


class GapKind(Enum):
    BEHIND = auto()  # The reported version is below the target.
    FAILED = auto()  # The last operation failed or was cancelled.
    UPGRADING = auto()  # An upgrade to the reported version is in progress.
    UNCONFIRMED = auto()  # Another operation hides whether the last upgrade succeeded.
    UNKNOWN = auto()  # Azure reports no version or no pools.


class Gap(NamedTuple):
    """One reason why a cluster has not been shown to run a target."""

    kind: GapKind
    message: str
    pool: Pool | None = None

    @property
    def needs_upgrade(self) -> bool:
        """Whether only a successful upgrade closes the gap. A later read may close the others."""
        return self.kind in {GapKind.BEHIND, GapKind.FAILED, GapKind.UPGRADING}


def has_reached(cluster: Cluster, target: Version) -> bool:
    """Return whether everything in `cluster` that an upgrade can change runs `target` or later."""
    return not list_cluster_gaps(cluster, target)


def is_version_confirmed(cluster: Cluster) -> bool:
    """Return whether the control plane and every pool are known to run what they report."""
    return has_reached(cluster, Version(0, 0))


def list_cluster_gaps(cluster: Cluster, target: Version) -> list[Gap]:
    """Return the gaps that the widest upgrade type available to `cluster` would be judged on."""
    if not cluster.is_control_plane_only:
        return list_gaps(cluster, FULL, target)
    # No run changes the version of these pools, so only their states count.
    return [
        *list_gaps(cluster, CONTROL_PLANE_ONLY, target),
        *list_gaps(cluster, NODE_IMAGE_ONLY, None),
    ]


def list_gaps(cluster: Cluster, upgrade_type: str, target: Version | None) -> list[Gap]:
    """Return the gaps in the components that `upgrade_type` covers. Images are not compared."""
    return list(_generate_gaps(cluster, upgrade_type, target))


def list_covered_pools(cluster: Cluster, upgrade_type: str) -> list[Pool]:
    """Return the pools that an upgrade of `upgrade_type` can change."""
    if upgrade_type == CONTROL_PLANE_ONLY:
        return []
    return [
        pool
        for pool in cluster.pools
        if not pool.is_machines
        and not (pool.is_flex_nodes and upgrade_type == NODE_IMAGE_ONLY)
        # The version of a Nexus pool is that of its nodes.
        and not (cluster.kind == NEXUS and not pool.nodes)
    ]


def list_trailing_pools(cluster: Cluster) -> list[Pool]:
    """Return the pools that are known not to have reached the control plane's reported version."""
    return [
        pool
        for pool in cluster.pools
        if (pool.version and cluster.version and pool.version < cluster.version)
        or get_state_gap(pool) in {GapKind.FAILED, GapKind.UPGRADING}
    ]


def get_state_gap(component: Component) -> GapKind | None:
    """Return why the reported version of `component` cannot be trusted, or None if it can."""
    if component.state == SUCCEEDED:
        return None
    if component.state in FAILURE_STATES:
        return GapKind.FAILED
    last_success = component.last_success
    if component.state in UPGRADE_STATES:
        is_same_version = last_success and last_success.version == component.version
        return GapKind.UNCONFIRMED if is_same_version else GapKind.UPGRADING
    # The retry of a failed upgrade is Updating too, so only the history tells the two apart.
    return None if last_success and last_success.is_current else GapKind.UNCONFIRMED


def get_lowest_version(component: Component) -> Version | None:
    """Return the lowest version that `component` is known to possibly run.

    That is the version of its last success while an upgrade is unfinished, else the reported one.
    """
    if component.version and component.last_success and get_state_gap(component):
        return min(component.version, component.last_success.version)
    return component.version


def _generate_gaps(cluster: Cluster, upgrade_type: str, target: Version | None) -> Iterator[Gap]:
    compares_versions = upgrade_type != NODE_IMAGE_ONLY
    if compares_versions and (gap := _get_gap(cluster, target, compares_versions=True)):
        yield gap
    if upgrade_type != CONTROL_PLANE_ONLY and not (cluster.pools or cluster.auto_provisioning):
        yield Gap(GapKind.UNKNOWN, "Azure lists no node pools for the cluster.")
    for pool in list_covered_pools(cluster, upgrade_type):
        gap = _get_gap(pool, target, compares_versions=compares_versions)
        # Nexus reports the version of each node, which needs no confirmation.
        if gap and not (cluster.kind == NEXUS and gap.kind is GapKind.UNCONFIRMED):
            yield gap


def _get_gap(
    component: Component, target: Version | None, *, compares_versions: bool
) -> Gap | None:
    pool, version = component if isinstance(component, Pool) else None, component.version
    label = f"Pool {pool.name}" if pool else "The control plane"
    if compares_versions and version and target and version < target:
        return Gap(GapKind.BEHIND, f"{label} is still on {version}.", pool)
    kind = get_state_gap(component)
    if compares_versions and not (version and target) and kind is not GapKind.FAILED:
        return Gap(GapKind.UNKNOWN, f"{label} has no version to compare with the target.", pool)
    if not kind:
        return None
    reported = (pool.image if pool and not compares_versions else version) or "no version"
    state = f"is {component.state}" if component.state else "has no provisioning state"
    subject = "" if pool else "the cluster "
    return Gap(kind, f"{label} reports {reported}, but {subject}{state}.", pool)
