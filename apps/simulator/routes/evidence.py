"""What a readiness check reads: vCPU quota, VM sizes, subnets and Upgrade Insights."""

import re
from collections import Counter

from apps.simulator import insights
from apps.simulator.capacity import Needs, family_and_cores, needs_of, quota_key
from apps.simulator.clusters import Cluster
from apps.simulator.routes.aks import CLUSTER
from apps.simulator.routes.calls import GROUP, SUBSCRIPTION, Call, Routes
from apps.simulator.wire import ArmError, Document, Reply, not_found

COMPUTE = f"{SUBSCRIPTION}/providers/Microsoft.Compute"
NETWORK = f"{GROUP}/providers/Microsoft.Network/virtualNetworks/<network>"
LOCATION_FILTER = re.compile(r"location eq '(\w+)'")
RESERVED_ADDRESSES = 5


def list_quota(call: Call) -> Reply:
    prefix, capacity = quota_key(call.subscription, call.segment(6), ""), call.azure.capacity
    usages = {
        key: {
            "name": {"value": (family := key.removeprefix(prefix)), "localizedValue": family},
            "unit": "Count",
            "currentValue": used + capacity.held[key],
            "limit": used + capacity.held[key] + capacity.free(key),
        }
        for key, used in _in_use(call).items()
        if key.startswith(prefix)
    }
    return call.page(usages, dict)


def list_vm_sizes(call: Call) -> Reply:
    wanted = LOCATION_FILTER.fullmatch(call.query.get("$filter", ""))
    sizes = {
        f"{cluster.region}/{vm_size}": (cluster.region, vm_size)
        for cluster in call.azure.clusters_in(call.subscription).values()
        if not wanted or cluster.region == wanted[1].lower()
        for pool in cluster.pools
        for vm_size in pool.virtual_machines or [pool.vm_size]
    }
    return call.page(sizes, lambda size: _vm_size_document(*size))


def list_subnet_usage(call: Call) -> Reply:
    network = call.root_id.lower()
    usages = {}
    for key, subnet_id in call.azure.subnets.items():
        if key.startswith(f"{network}/"):
            bits, taken = _subnet_size(call, key)
            usages[key] = {
                "id": subnet_id,
                "name": {"value": "SubnetSpace", "localizedValue": "Subnet size and usage"},
                "unit": "Count",
                "currentValue": taken,
                "limit": 2**bits - RESERVED_ADDRESSES,
            }
    if not usages:
        raise not_found(call.root_id)
    return call.page(usages, dict)


def get_subnet(call: Call) -> Reply:
    if not (subnet_id := call.azure.subnets.get(call.path.lower())):
        raise not_found(call.path)
    bits, taken = _subnet_size(call, call.path.lower())
    properties = {
        "provisioningState": "Succeeded",
        "addressPrefix": f"10.0.0.0/{32 - bits}",
        "ipConfigurations": [{"id": f"{subnet_id}/ipConfigurations/{n}"} for n in range(taken)],
    }
    return Reply({"id": subnet_id, "name": call.name, "properties": properties})


def list_insights(call: Call) -> Reply:
    return call.page(insights.stored(call.azure, _previewing_cluster(call)), dict)


def get_insight(call: Call) -> Reply:
    return Reply(call.child(insights.stored(call.azure, _previewing_cluster(call))))


def generate_insight(call: Call) -> Reply:
    return Reply(insights.generate(call.azure, _previewing_cluster(call), call.body))


def _previewing_cluster(call: Call) -> Cluster:
    cluster = call.root(call.azure.clusters)
    if not cluster.insights_enabled or not call.api_version.endswith("-preview"):
        message = "Upgrade Insights is a preview feature that is not enabled."
        raise ArmError(400, "PreviewFeatureNotRegistered", message, bare=True)
    return cluster


def _in_use(call: Call) -> Needs:
    total: Needs = Counter()
    for cluster in call.azure.clusters_in(call.subscription).values():
        for pool in cluster.pools:
            total.update(needs_of(cluster, pool, pool.count))
    return total


def _subnet_size(call: Call, key: str) -> tuple[int, int]:
    """Host bits and addresses taken: other tenants fill whatever is neither ours nor free."""
    capacity = call.azure.capacity
    subnet_id = call.azure.subnets[key]
    ours = sum(
        needs_of(cluster, pool, pool.count)[key]
        for cluster in call.azure.clusters.values()
        for pool in cluster.pools
        if subnet_id in (pool.subnet, pool.pod_subnet)
    )
    bits = (ours + capacity.spare[key] + RESERVED_ADDRESSES).bit_length()
    return bits, 2**bits - RESERVED_ADDRESSES - capacity.free(key)


def _vm_size_document(region: str, vm_size: str) -> Document:
    family, cores = family_and_cores(vm_size)
    return {
        "resourceType": "virtualMachines",
        "name": vm_size,
        "family": family,
        "locations": [region],
        "capabilities": [{"name": "vCPUs", "value": str(cores)}],
        "restrictions": [],
    }


ROUTES: Routes = [
    ("GET", f"{COMPUTE}/locations/<region>/usages", list_quota),
    ("GET", f"{COMPUTE}/skus", list_vm_sizes),
    ("GET", f"{NETWORK}/usages", list_subnet_usage),
    ("GET", f"{NETWORK}/subnets/<name>", get_subnet),
    ("GET", f"{CLUSTER}/upgradeInsights", list_insights),
    ("GET", f"{CLUSTER}/upgradeInsights/<name>", get_insight),
    ("POST", f"{CLUSTER}/generateUpgradeInsights", generate_insight),
]
