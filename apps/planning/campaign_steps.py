"""What a step leaves behind, and the steps of a Nexus cluster."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from statistics import median

from apps.planning.estate import Cluster
from apps.planning.nexus import SUCCEEDED, Nexus
from apps.planning.progress import FULL, Upgrade
from apps.planning.reached import list_covered_pools
from apps.planning.versions import Version

PER_NEXUS_NODE = timedelta(minutes=20)


def after(cluster: Cluster, upgrade: Upgrade) -> Cluster:
    """The cluster as it will be once the upgrade has worked."""

    def raised(version: Version | None) -> Version | None:
        return max(filter(None, (version, upgrade.version)), default=None)

    pools = cluster.pools
    if upgrade.type == FULL:
        pools = tuple(
            pool
            if pool.is_machines
            else replace(pool, version=raised(pool.version), state=SUCCEEDED)
            for pool in pools
        )
    return replace(cluster, version=raised(cluster.version), state=SUCCEEDED, pools=pools)


def get_nexus_start_version(cluster: Cluster) -> Version | None:
    """Return the lowest version among the control plane and nodes, or None if one is missing."""
    versions = [cluster.version, *(pool.version for pool in list_covered_pools(cluster, FULL))]
    return None if None in versions else min(filter(None, versions))


def nexus_stops(version: Version, target: Version) -> list[Version]:
    """Each minor on the way. Azure names the patches only one minor ahead."""
    if version >= target:
        return []
    return [*(Version(target.major, n) for n in range(version.minor + 1, target.minor)), target]


def nexus_hop(nexus: Nexus, stop: Version) -> Version | None:
    """The newest generally available offer that reaches the stop without passing its minor."""
    offered = (offer.version for offer in nexus.offers if not offer.preview)
    return max((each for each in offered if each >= stop and each.line == stop.line), default=None)


def nexus_duration(nexus: Nexus, past: Sequence[timedelta]) -> timedelta:
    if past:
        return timedelta(seconds=median(each.total_seconds() for each in past))
    # Control plane nodes go one by one, and then all pools do so side by side.
    pools = [node.pool for node in nexus.nodes]
    longest = max((pools.count(pool) for pool in set(pools) if pool), default=0)
    return PER_NEXUS_NODE * (pools.count("") + longest)
