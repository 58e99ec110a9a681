"""What surge nodes consume: vCPU quota and subnet addresses."""

import re
from collections import Counter
from itertools import batched

from apps.simulator.clusters import Cluster, Pool
from apps.simulator.wire import Document, invalid, problem

REGIONAL_TOTAL = "cores"
AMPLE = 20_000
POD_BATCH = 16  # What a new node asks of a pod subnet, whatever its `maxPods`.
VM_SIZE = re.compile(r"Standard_([A-Z]+)(\d+)([a-z]*)(?:_(v\d+))?")

Needs = Counter[str]


class Capacity:
    """Counts what is free rather than what is used, so adding a cluster changes nothing."""

    def __init__(self) -> None:
        self.spare: dict[str, int] = {}
        self.held: Needs = Counter()

    def free(self, key: str) -> int:
        return self.spare.get(key, AMPLE) - self.held[key]

    def shortage(self, needs: Needs) -> Document | None:
        for key, amount in needs.items():
            if amount <= (free := self.free(key)):
                continue
            if "/subnets/" in key:
                return problem(
                    "SubnetIsFull",
                    f"Subnet {key.rpartition('/')[2]} does not have enough capacity for {amount} "
                    f"IP addresses: {free} are available.",
                )
            _, region, family = key.split("/")
            return problem(
                "QuotaExceeded",
                f"Surge nodes would exceed the approved {family} quota in {region}. "
                f"Additional vCPUs required: {amount}, remaining: {free}.",
            )
        return None


def quota_key(subscription: str, region: str, family: str) -> str:
    return f"{subscription}/{region}/{family}"


def family_and_cores(vm_size: str) -> tuple[str, int]:
    if not (match := VM_SIZE.fullmatch(vm_size)):
        raise invalid(f"'{vm_size}' is not a VM size.")
    series, cores, features, generation = match.groups("")
    return f"standard{series}{features.upper()}{generation}Family", int(cores)


def needs_of(cluster: Cluster, pool: Pool, nodes: int) -> Needs:
    """Return the peak demand of replacing the nodes of `pool` in batches of `nodes`."""
    needs: Needs = Counter()
    if pool.flex_nodes or not nodes:
        return needs
    for batch in batched(pool.node_sizes, nodes, strict=False):
        batch_needs: Needs = Counter()
        for family, cores in map(family_and_cores, batch):
            for quota in (family, REGIONAL_TOTAL):
                batch_needs[quota_key(cluster.subscription, cluster.region, quota)] += cores
        needs |= batch_needs
    if pool.subnet:
        needs[pool.subnet.lower()] += nodes
    if (pod_subnet := pool.pod_subnet or pool.subnet) and not cluster.overlay:
        needs[pod_subnet.lower()] += nodes * (POD_BATCH if pool.pod_subnet else pool.max_pods)
    return needs
