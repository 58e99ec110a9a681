"""The extra nodes that an upgrade adds to each pool."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from apps.planning.estate import Pool
from apps.planning.forecast.durations import nodes_in
from apps.planning.paths import Region
from apps.planning.readiness.situation import Subject
from apps.planning.versions import Version

FALLS_BACK_FROM = Version(1, 35)  # From here on, AKS retries a failed surge with one node.


class Need(NamedTuple):
    full: int
    least: int  # At the smallest surge that AKS falls back to.


class Surge(NamedTuple):
    """The extra nodes of one pool, with everything that decides their cost."""

    region: Region
    node_count: Need | None  # None if Azure does not report the size of the pool.
    vm_counts: tuple[tuple[str, int], ...]  # All nodes of the pool, by VM size.
    subnet_id: str
    pod_subnet_id: str
    pod_addresses: int


def list_surges(subject: Subject) -> Iterator[Surge]:
    for pool in subject.pools:
        if pool.spot or pool.stopped or pool.is_flex_nodes or pool.is_machines:
            continue
        node_count = _count_surge_nodes(subject, pool) if pool.is_node_count_known else None
        if node_count is None or node_count.full:
            yield Surge(
                subject.region,
                node_count,
                pool.vm_counts or ((pool.vm_size, pool.nodes),),
                pool.subnet_id,
                pool.pod_subnet_id,
                pool.max_pods if subject.cluster.pods_use_subnet else 0,
            )


def compute_batch_cost(node_costs: Sequence[int], batch_size: Need) -> Need:
    """Return the peak cost of replacing nodes that cost `node_costs`, a batch at a time.

    The order of the nodes is unknown. `full` assumes the most expensive batch, and `least` is what
    some batch must cost in any order, so that it cannot cause a false blocker.
    """
    costs = sorted(node_costs)
    least = max(costs[-1], sum(costs[: batch_size.least])) if batch_size.least else 0
    return Need(sum(costs[-batch_size.full :]), least)


def _count_surge_nodes(subject: Subject, pool: Pool) -> Need:
    if pool.blue_green:  # It still reports a maxSurge, which AKS ignores.
        return Need(pool.nodes, pool.nodes)
    full = nodes_in(pool.max_surge, pool.nodes)
    if nodes_in(pool.max_unavailable, pool.nodes):
        return Need(full, 0)
    version = subject.target or subject.cluster.version
    return Need(full, 1 if version and version >= FALLS_BACK_FROM else full)
