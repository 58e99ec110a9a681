"""What the rules know of members, clusters and pools, read from Azure's documents."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from apps.planning.documents import Document, dig
from apps.planning.versions import NodeImage, Version
from apps.planning.windows import Window, name_for

AKS, NEXUS, ARC = "aks", "nexus", "arc"
LTS = "AKSLongTermSupport"


@dataclass(frozen=True, slots=True)
class LastSuccess:
    """The last read in which a control plane or a pool was Succeeded."""

    version: Version
    # No upgrade, failure or change of version or image has been seen since.
    is_current: bool = False


@dataclass(frozen=True, slots=True)
class BlueGreenSettings:
    """The settings of a pool that is upgraded by creating a full second set of nodes."""

    batch_size: str
    batch_soak_minutes: int
    final_soak_minutes: int


@dataclass(frozen=True, slots=True)
class Pool:
    """`version` and `image` are as reported. `reached.py` decides whether the nodes run them."""

    name: str
    version: Version | None = None
    image: NodeImage | None = None
    nodes: int = 1
    state: str = "Succeeded"
    stopped: bool = False
    vm_size: str = ""
    os_type: str = "Linux"
    os_sku: str = ""
    max_pods: int = 30
    max_surge: str = "10%"
    max_unavailable: str = "0"
    drain_minutes: int = 30
    soak_minutes: int = 0
    spot: bool = False
    snapshot_id: str = ""
    subnet_id: str = ""
    pod_subnet_id: str = ""
    # The node count by VM size of a VirtualMachines pool, whose `vm_size` lists these sizes.
    vm_counts: tuple[tuple[str, int], ...] = ()
    is_node_count_known: bool = True
    blue_green: BlueGreenSettings | None = None
    is_flex_nodes: bool = False  # Type FlexNodes: the nodes are not AKS's VMs, and have no image.
    is_machines: bool = False  # Mode Machines: AKS does not upgrade the pool.
    last_success: LastSuccess | None = None

    @staticmethod
    def of_aks(pool: Document) -> Pool:
        settings = pool.get("upgradeSettings") or {}
        blue_green = _parse_blue_green_settings(pool)
        drain_settings = pool.get("upgradeSettingsBlueGreen") if blue_green else settings
        vm_counts = _parse_vm_counts(pool)
        node_count = sum(vm_counts.values()) if vm_counts else pool.get("count")
        stopped = dig(pool, "powerState", "code") == "Stopped"
        return Pool(
            name=pool.get("name") or "",
            version=_running(pool, "currentOrchestratorVersion"),
            image=NodeImage.parse(pool.get("nodeImageVersion")),
            nodes=node_count or 0,
            state=pool.get("provisioningState") or "",
            stopped=stopped,
            vm_size=", ".join(filter(None, vm_counts)) or pool.get("vmSize") or "",
            os_type=pool.get("osType") or "",
            os_sku=pool.get("osSKU") or "",
            max_pods=pool.get("maxPods") or 30,
            max_surge=settings.get("maxSurge") or "10%",
            max_unavailable=settings.get("maxUnavailable") or "0",
            drain_minutes=dig(drain_settings, "drainTimeoutInMinutes") or 30,
            soak_minutes=settings.get("nodeSoakDurationInMinutes") or 0,
            spot=pool.get("scaleSetPriority") == "Spot",
            snapshot_id=dig(pool, "creationData", "sourceResourceId", default=""),
            subnet_id=(pool.get("vnetSubnetID") or "").lower(),
            pod_subnet_id=(pool.get("podSubnetID") or "").lower(),
            vm_counts=tuple(vm_counts.items()),
            is_node_count_known=node_count is not None or stopped,
            blue_green=blue_green,
            is_flex_nodes=pool.get("type") == "FlexNodes",
            is_machines=pool.get("mode") == "Machines",
        )


@dataclass(frozen=True, slots=True)
class Cluster:
    key: str  # The resource ID in lower case.
    name: str
    kind: str = AKS
    location: str = ""
    version: Version | None = None
    state: str = "Succeeded"
    stopped: bool = False
    lts: bool = False
    pools: tuple[Pool, ...] = ()
    upgrade_channel: str = "none"
    node_os_channel: str = "None"
    auto_provisioning: bool = False
    pods_use_subnet: bool = False
    force_upgrade_until: str = ""
    tags: Mapping[str, str] = field(default_factory=dict)
    # By configuration name in lower case. None until they have been read.
    windows: Mapping[str, Window] | None = None
    # AKS Automatic: node auto-provisioning and upgrade channels that cannot be turned off.
    is_automatic: bool = False
    last_success: LastSuccess | None = None

    @staticmethod
    def of_aks(document: Document, windows: Mapping[str, Window] | None = None) -> Cluster:
        properties = document.get("properties") or {}
        channels = properties.get("autoUpgradeProfile") or {}
        network = properties.get("networkProfile") or {}
        override = dig(properties, "upgradeSettings", "overrideSettings", default={})
        return Cluster(
            key=document["id"].lower(),
            name=document.get("name") or "",
            location=(document.get("location") or "").lower(),
            version=_running(properties, "currentKubernetesVersion"),
            state=properties.get("provisioningState") or "",
            stopped=dig(properties, "powerState", "code") == "Stopped",
            lts=properties.get("supportPlan") == LTS,
            pools=tuple(map(Pool.of_aks, properties.get("agentPoolProfiles") or ())),
            upgrade_channel=channels.get("upgradeChannel") or "none",
            node_os_channel=channels.get("nodeOSUpgradeChannel") or "None",
            auto_provisioning=dig(properties, "nodeProvisioningProfile", "mode") == "Auto",
            pods_use_subnet=network.get("networkPlugin") == "azure"
            and network.get("networkPluginMode") != "overlay",
            force_upgrade_until=override.get("until") or "" if override.get("forceUpgrade") else "",
            tags=document.get("tags") or {},
            windows=windows,
            is_automatic=dig(document, "sku", "name") == "Automatic",
        )

    def window_for(self, upgrade_type: str) -> Window | None:
        return (self.windows or {}).get(name_for(upgrade_type).lower())

    @property
    def is_control_plane_only(self) -> bool:
        """Whether Fleet upgrades only its control plane, because of node auto-provisioning."""
        return self.auto_provisioning and not self.is_automatic


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    cluster_key: str = ""
    group: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)


def _running(properties: Document, key: str) -> Version | None:
    # The requested version may be an alias, or one that an upgrade never reached.
    return Version.parse(properties.get(key))


def _parse_vm_counts(pool: Document) -> dict[str, int]:
    """Return the node count by VM size of a VirtualMachines pool, or {} if any count is missing."""
    entries = pool.get("virtualMachineNodesStatus")
    scale = dig(pool, "virtualMachinesProfile", "scale")
    if not entries and not dig(scale, "autoscale"):
        entries = dig(scale, "manual")
    counts: dict[str, int] = {}
    for entry in entries or ():
        size, count = dig(entry, "size", default=""), dig(entry, "count")
        if not isinstance(count, int):
            return {}
        counts[size] = counts.get(size, 0) + count
    return counts


def _parse_blue_green_settings(pool: Document) -> BlueGreenSettings | None:
    if pool.get("upgradeStrategy") != "BlueGreen":
        return None
    settings = pool.get("upgradeSettingsBlueGreen")
    # The defaults are those of the AKS API specification.
    return BlueGreenSettings(
        batch_size=dig(settings, "drainBatchSize") or "10%",
        batch_soak_minutes=dig(settings, "batchSoakDurationInMinutes", default=15),
        final_soak_minutes=dig(settings, "finalSoakDurationInMinutes", default=60),
    )
