"""The readiness data sources. To add one, add a row and name it in a check's `sources`."""

from collections.abc import Iterator
from datetime import timedelta

from apps.planning.documents import Document, dig
from apps.planning.ids import ResourceId
from apps.planning.paths import Region
from apps.planning.readiness import parsers
from apps.planning.readiness.evidence import AzureReader, DataSource
from apps.planning.readiness.situation import Subject
from apps.planning.readiness.surge import list_surges
from apps.planning.versions import NodeImage

COMPUTE = "providers/Microsoft.Compute"


def get_region_key(region: Region) -> str:
    subscription, location = region
    return f"/subscriptions/{subscription}/locations/{location}"


def get_pool_key(cluster_key: str, pool_name: str) -> str:
    return f"{cluster_key}/agentpools/{pool_name}"


def _list_surge_regions(subject: Subject) -> list[str]:
    return [get_region_key(subject.region)] if any(list_surges(subject)) else []


def _list_surge_networks(subject: Subject) -> Iterator[str]:
    for surge in list_surges(subject):
        yield from map(parsers.network_of, filter(None, (surge.subnet_id, surge.pod_subnet_id)))


def _list_evaluated_clusters(subject: Subject) -> list[str]:
    """Upgrade Insights applies if the run drains nodes or changes the control plane's minor."""
    running, target = subject.cluster.version, subject.target
    changes_minor = running and target and running.line < target.line
    return [subject.cluster.key] if subject.pools or changes_minor else []


def _fetch_quotas(azure: AzureReader, key: str) -> list[Document]:
    region = ResourceId(key)
    return azure.list_all(f"{region.parent}/{COMPUTE}/locations/{region.name}/usages")


def _fetch_vm_sizes(azure: AzureReader, key: str) -> list[Document]:
    """Keep only the fields that are parsed: a region's full listing is several megabytes."""
    region = ResourceId(key)
    query = {"$filter": f"location eq '{region.name}'"}
    return [
        {
            **{name: sku.get(name) for name in ("name", "family", "resourceType")},
            "capabilities": [
                capability
                for capability in dig(sku, "capabilities", default=[])
                if dig(capability, "name") == "vCPUs"
            ],
        }
        for sku in azure.list_all(f"{region.parent}/{COMPUTE}/skus", **query)
    ]


def _fetch_upgrade_profile(azure: AzureReader, key: str) -> list[Document]:
    return [dig(azure.fetch(f"{key}/upgradeProfiles/default"), "properties", default={})]


QUOTAS = DataSource(
    kind="quotas",
    title="The vCPU quota",
    keys=_list_surge_regions,
    fetch=_fetch_quotas,
    parse=parsers.parse_quotas,
    refresh_interval=timedelta(minutes=2),
    max_age=timedelta(hours=1),
)
VM_SIZES = DataSource(
    kind="vm_sizes",
    title="The list of VM sizes",
    keys=_list_surge_regions,
    fetch=_fetch_vm_sizes,
    parse=parsers.parse_vm_sizes,
    refresh_interval=timedelta(days=1),
    max_age=timedelta(days=7),
)
SUBNETS = DataSource(
    kind="subnets",
    title="Subnet usage",
    keys=_list_surge_networks,
    fetch=lambda azure, key: azure.list_all(f"{key}/usages"),
    parse=parsers.parse_subnets,
    refresh_interval=timedelta(minutes=2),
    max_age=timedelta(hours=1),
)
INSIGHTS = DataSource(
    kind="insights",
    title="Upgrade Insights",
    keys=_list_evaluated_clusters,
    fetch=lambda azure, key: azure.list_all(f"{key}/upgradeInsights"),
    parse=parsers.parse_insights,
    refresh_interval=timedelta(minutes=30),
    max_age=timedelta(hours=24),
    uses_aks_request_limit=True,
    remedy=(
        "Check again. If that does not help, register the preview feature "
        "AKSUpgradeInsightsPreview of Microsoft.ContainerService in the cluster's subscription, "
        "and check fleetweb's read access."
    ),
)
# No check uses this source: the outcome of a node image run does.
LATEST_IMAGES = DataSource(
    kind="image",
    title="The latest node image",
    keys=lambda subject: [get_pool_key(subject.cluster.key, pool.name) for pool in subject.pools],
    fetch=_fetch_upgrade_profile,
    parse=lambda items: NodeImage.parse(items[0].get("latestNodeImageVersion")),
    refresh_interval=timedelta(hours=6),
    max_age=timedelta(hours=24),
    uses_aks_request_limit=True,
)
