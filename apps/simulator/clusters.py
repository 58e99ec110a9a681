"""AKS clusters and their node pools."""

import math
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from apps.planning.versions import Version
from apps.planning.windows import Window
from apps.simulator.wire import Document, compact, stamp

AUTO_UPGRADE_WINDOW = "aksManagedAutoUpgradeSchedule"
NODE_OS_WINDOW = "aksManagedNodeOSUpgradeSchedule"
FAILURE_STATES = ("Failed", "Canceled")
AT_REST = ("Succeeded", *FAILURE_STATES)


@dataclass(slots=True)
class Pool:
    """Left empty, `version` and `image` are taken from the cluster that the pool is added to.

    Both are the reported values. The nodes run them only if `state` is Succeeded.
    """

    name: str = "system"
    count: int = 3
    vm_size: str = "Standard_D4s_v5"
    os_sku: str = "Ubuntu"
    version: str = ""
    image: str = ""
    max_surge: str = "10%"
    max_unavailable: str = "0"
    max_pods: int = 30
    soak_minutes: int | None = None
    drain_timeout_minutes: int | None = None
    subnet: str | None = None
    pod_subnet: str | None = None
    snapshot: str | None = None
    state: str = "Succeeded"
    # The node count by VM size of a VirtualMachines pool. It replaces `count` and `vm_size`.
    virtual_machines: dict[str, int] | None = None
    blue_green: bool = False
    flex_nodes: bool = False  # Pool type FlexNodes: no node image and no Azure VMs.
    machines: bool = False  # Pool mode Machines: never upgraded.

    def __post_init__(self) -> None:
        if self.virtual_machines is not None:
            self.count = sum(self.virtual_machines.values())

    @property
    def node_sizes(self) -> list[str]:
        """The VM size of each node, in upgrade order."""
        counts = self.virtual_machines or {self.vm_size: self.count}
        return [size for size, count in counts.items() for _ in range(count)]

    @property
    def os_type(self) -> str:
        return "Windows" if self.os_sku.startswith("Windows") else "Linux"

    @property
    def surge(self) -> int:
        if self.blue_green:
            return self.count
        if self.max_surge.endswith("%"):
            return math.ceil(int(self.max_surge[:-1]) * self.count / 100)
        return min(self.count, int(self.max_surge))


@dataclass(frozen=True, slots=True)
class Maintenance:
    name: str
    properties: Document
    window: Window


@dataclass(slots=True)
class Cluster:
    id: str
    region: str
    version: Version
    pools: list[Pool]
    duration: timedelta = timedelta(minutes=10)
    tags: dict[str, str] = field(default_factory=dict)
    lts: bool = False
    stopped: bool = False
    state: str = "Succeeded"
    requested_version: str = ""
    upgrade_channel: str = "none"
    node_os_channel: str = "None"
    node_auto_provisioning: bool = False
    # AKS Automatic: node auto-provisioning and fixed channels. Its hosted pool is not listed.
    automatic: bool = False
    overlay: bool = True
    force_upgrade_until: datetime | None = None
    # Both fail a drain, but only a blocking budget shows in Upgrade Insights beforehand.
    drain_failure: bool = False
    blocking_budget: bool = False
    removed_api: bool = False
    # Pools that an upgrade reports as done without touching them.
    stuck_pools: tuple[str, ...] = ()
    insights_enabled: bool = True
    insights: dict[str, Document] = field(default_factory=dict)
    maintenance: dict[str, Maintenance] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.automatic:
            self.node_auto_provisioning = True
            self.upgrade_channel, self.node_os_channel = "stable", "NodeImage"

    @property
    def name(self) -> str:
        return self.id.rpartition("/")[2]

    @property
    def subscription(self) -> str:
        return self.id.split("/")[2].lower()

    def is_forced(self, now: datetime) -> bool:
        return self.force_upgrade_until is not None and self.force_upgrade_until > now

    def set_window(self, name: str, properties: Document) -> None:
        self.maintenance[name.lower()] = Maintenance(name, properties, Window.parse(properties))

    def window_for(self, upgrade_type: str) -> Window | None:
        name = NODE_OS_WINDOW if upgrade_type == "NodeImageOnly" else AUTO_UPGRADE_WINDOW
        found = self.maintenance.get(name.lower())
        return found.window if found else None

    def document(self, *, preview_api: bool = False) -> Document:
        override = {"forceUpgrade": True, "until": stamp(self.force_upgrade_until)}
        properties = compact(
            provisioningState=self.state,
            powerState=self._power_state(),
            kubernetesVersion=self.requested_version or str(self.version),
            currentKubernetesVersion=str(self.version),
            dnsPrefix=self.name,
            agentPoolProfiles=[
                {"name": pool.name, **self.pool_properties(pool, preview_api=preview_api)}
                for pool in self.pools
            ]
            or None,
            supportPlan="AKSLongTermSupport" if self.lts else "KubernetesOfficial",
            networkProfile=compact(
                networkPlugin="azure", networkPluginMode="overlay" if self.overlay else None
            ),
            autoUpgradeProfile={
                "upgradeChannel": self.upgrade_channel,
                "nodeOSUpgradeChannel": self.node_os_channel,
            },
            nodeProvisioningProfile={"mode": "Auto" if self.node_auto_provisioning else "Manual"},
            upgradeSettings={"overrideSettings": override} if self.force_upgrade_until else None,
        )
        return compact(
            id=self.id.replace("/resourceGroups/", "/resourcegroups/"),
            name=self.name,
            type="Microsoft.ContainerService/ManagedClusters",
            location=self.region,
            tags=self.tags or None,
            sku={
                "name": "Automatic" if self.automatic else "Base",
                "tier": "Premium" if self.lts else "Standard",
            },
            properties=properties,
        )

    def pool_properties(self, pool: Pool, *, preview_api: bool = False) -> Document:
        return compact(
            **_get_size_properties(pool),
            **(_get_strategy_properties(pool) if preview_api else {}),
            maxPods=pool.max_pods,
            mode="Machines" if pool.machines else "System" if pool is self.pools[0] else "User",
            provisioningState=pool.state,
            powerState=self._power_state(),
            orchestratorVersion=pool.version,
            currentOrchestratorVersion=pool.version,
            osType=pool.os_type,
            osSKU=pool.os_sku,
            nodeImageVersion=None if pool.flex_nodes else pool.image,
            vnetSubnetID=pool.subnet,
            podSubnetID=pool.pod_subnet,
            creationData={"sourceResourceId": pool.snapshot} if pool.snapshot else None,
            upgradeSettings=compact(
                maxSurge=pool.max_surge,
                maxUnavailable=pool.max_unavailable,
                nodeSoakDurationInMinutes=pool.soak_minutes,
                drainTimeoutInMinutes=pool.drain_timeout_minutes,
            ),
        )

    def _power_state(self) -> Document:
        return {"code": "Stopped" if self.stopped else "Running"}


def _get_size_properties(pool: Pool) -> Document:
    if pool.flex_nodes:
        return {"type": "FlexNodes"}
    if pool.virtual_machines is None:
        return {"type": "VirtualMachineScaleSets", "count": pool.count, "vmSize": pool.vm_size}
    counts = [{"size": size, "count": count} for size, count in pool.virtual_machines.items()]
    return {
        "type": "VirtualMachines",
        "virtualMachinesProfile": {"scale": {"manual": counts}} if counts else None,
        "virtualMachineNodesStatus": counts or None,
    }


def _get_strategy_properties(pool: Pool) -> Document:
    """Return the upgrade strategy, which only preview API versions expose."""
    if not pool.blue_green:
        return {"upgradeStrategy": "Rolling"}
    settings = {
        "drainBatchSize": "10%",
        "drainTimeoutInMinutes": 30,
        "batchSoakDurationInMinutes": 15,
        "finalSoakDurationInMinutes": 60,
    }
    return {"upgradeStrategy": "BlueGreen", "upgradeSettingsBlueGreen": settings}
