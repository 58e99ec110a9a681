"""Operator Nexus Kubernetes clusters, which upgrade themselves node by node."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

from apps.planning.versions import Version
from apps.simulator.resources import Resource
from apps.simulator.timeline import Timeline
from apps.simulator.wire import Document, compact, conflict, invalid, problem

VM_SKU = "NC_P4_28_v1"
FEATURES = {"azure-arc-k8sagents": "1.21.10", "calico": "v3.29.2", "metrics-server": "v0.7.2"}


@dataclass(slots=True)
class Node:
    name: str
    # None for the control plane.
    pool: str | None
    version: Version


@dataclass(eq=False, kw_only=True)
class NexusCluster(Resource):
    region: str
    version: Version
    offered: list[Version]
    nodes: list[Node]
    node_duration: timedelta = timedelta(minutes=5)
    tags: dict[str, str] = field(default_factory=dict)
    upgrade_fails: bool = False
    state: str = "Succeeded"

    @property
    def connected_cluster_id(self) -> str:
        group = self.id.partition("/providers/")[0]
        return f"{group}-hosted/providers/Microsoft.Kubernetes/connectedClusters/{self.name}"

    def available_upgrades(self) -> list[Version]:
        oldest = min(node.version for node in self.nodes)
        return [it for it in self.offered if oldest < it and it.minor <= oldest.minor + 1]

    def resolve(self, wanted: Version) -> Version:
        """Without a bundle, a version means its newest bundle, unless that patch is running."""
        matching = [
            version
            for version in (self.version, *sorted(self.available_upgrades(), reverse=True))
            if wanted in (version, Version(version.major, version.minor, version.patch))
        ]
        if not matching:
            raise invalid(f"Version {wanted} is not an available upgrade from {self.version}.")
        return matching[0]

    def upgrade(
        self, version: Version, timeline: Timeline, done: Callable[[Document | None], None]
    ) -> None:
        """Control-plane nodes go one at a time, then every pool does the same in parallel."""
        if self.state == "Updating":
            raise conflict(f"Another operation is in progress on '{self.name}'.")
        self.version, self.state = version, "Updating"
        self.touch()
        behind = [node for node in self.nodes if node.version < version]
        control_plane = [node for node in behind if not node.pool]
        waves = [[node] for node in control_plane]
        pools = [[node for node in behind if node.pool == pool] for pool in self._pools()]
        for index in range(0 if self.upgrade_fails else max(map(len, pools), default=0)):
            waves.append([nodes[index] for nodes in pools if index < len(nodes)])
        for turn, wave in enumerate(waves, start=1):
            timeline.after(turn * self.node_duration, partial(self._replace, wave))
        turns = len(waves) + self.upgrade_fails
        timeline.after(turns * self.node_duration, partial(self._finish, self.upgrade_fails, done))

    def _replace(self, nodes: list[Node]) -> None:
        for node in nodes:
            node.version = self.version
        self.touch()

    def _finish(self, failed: bool, done: Callable[[Document | None], None]) -> None:
        self.state = "Failed" if failed else "Succeeded"
        self.touch()
        done(problem("UpgradeFailed", self._detail()[1]) if failed else None)

    def _pools(self) -> list[str]:
        return list(dict.fromkeys(node.pool for node in self.nodes if node.pool))

    def _detail(self) -> tuple[str, str]:
        return {
            "Updating": ("Provisioning", "The cluster is being upgraded."),
            "Failed": ("Error", "A worker node did not drain within 1800 seconds."),
        }.get(self.state, ("Available", "Cluster is operational and ready."))

    def document(self) -> Document:
        status, message = self._detail()
        control_plane = [node.version for node in self.nodes if not node.pool]
        properties = {
            "provisioningState": self.state,
            "detailedStatus": status,
            "detailedStatusMessage": message,
            "kubernetesVersion": str(self.version),
            "controlPlaneKubernetesVersion": str(min(control_plane)),
            "controlPlaneNodeConfiguration": {"count": len(control_plane), "vmSkuName": VM_SKU},
            "connectedClusterId": self.connected_cluster_id,
            "availableUpgrades": [
                {"version": str(version), "availabilityLifecycle": "GenerallyAvailable"}
                for version in self.available_upgrades()
            ],
            "featureStatuses": [
                {"name": name, "version": version, "detailedStatus": "Installed"}
                for name, version in FEATURES.items()
            ],
            "nodes": [self._node_document(node) for node in self.nodes],
        }
        return compact(
            id=self.id,
            name=self.name,
            type="microsoft.networkcloud/kubernetesclusters",
            location=self.region,
            tags=self.tags or None,
            properties=properties,
        )

    def pool_documents(self) -> list[Document]:
        return [self._pool_document(pool) for pool in self._pools()]

    def _pool_document(self, pool: str) -> Document:
        versions = [node.version for node in self.nodes if node.pool == pool]
        return {
            "id": f"{self.id}/agentPools/{pool}",
            "name": pool,
            "type": "microsoft.networkcloud/kubernetesclusters/agentpools",
            "location": self.region,
            "properties": {
                "count": len(versions),
                "kubernetesVersion": str(min(versions)),
                "mode": "System" if pool == self._pools()[0] else "User",
                "vmSkuName": VM_SKU,
                "upgradeSettings": {"maxSurge": "1"},
                "provisioningState": self.state,
            },
        }

    def _node_document(self, node: Node) -> Document:
        return compact(
            name=node.name,
            role="Worker" if node.pool else "ControlPlane",
            agentPoolId=f"{self.id}/agentPools/{node.pool}" if node.pool else None,
            kubernetesVersion=str(node.version),
            detailedStatus="Running",
            powerState="On",
            vmSkuName=VM_SKU,
        )
