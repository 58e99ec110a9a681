"""An Operator Nexus Kubernetes cluster: its nodes, what it is offered, and how far it has come."""

from collections import Counter
from dataclasses import dataclass, replace

from apps.planning.documents import Document, dig
from apps.planning.estate import NEXUS, Cluster, Pool
from apps.planning.versions import ABSENT, Version
from apps.planning.wording import some

TYPE = "microsoft.networkcloud/kubernetesclusters"
SUCCEEDED, AVAILABLE = "Succeeded", "Available"
FAILURES = {"Failed", "Canceled"}


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    pool: str  # Empty for the control plane.
    version: Version | None
    status: str
    power: str
    vm_size: str


@dataclass(frozen=True, slots=True)
class Feature:
    name: str
    version: str
    status: str
    message: str


@dataclass(frozen=True, slots=True, order=True)
class Offer:
    version: Version
    preview: bool = False


@dataclass(frozen=True, slots=True)
class Nexus:
    version: Version | None  # The control plane's.
    requested: Version | None
    provisioning: str
    status: str
    message: str
    arc_key: str
    nodes: tuple[Node, ...]
    features: tuple[Feature, ...]
    available: tuple[Offer, ...]

    @staticmethod
    def parse(document: Document) -> Nexus:
        properties = dig(document, "properties", default={})
        version = Version.parse(properties.get("controlPlaneKubernetesVersion"))
        nodes = (_node(each, version) for each in dig(properties, "nodes", default=[]))
        feature = ("name", "version", "detailedStatus", "detailedStatusMessage")
        return Nexus(
            version=version,
            requested=Version.parse(properties.get("kubernetesVersion")),
            provisioning=properties.get("provisioningState") or "",
            status=properties.get("detailedStatus") or "",
            message=properties.get("detailedStatusMessage") or "",
            arc_key=(properties.get("connectedClusterId") or "").lower(),
            nodes=tuple(sorted(nodes, key=lambda node: (node.pool, node.name))),
            features=tuple(
                Feature(*(each.get(name) or "" for name in feature))
                for each in dig(properties, "featureStatuses", default=[])
            ),
            available=tuple(
                Offer(offered, each.get("availabilityLifecycle") != "GenerallyAvailable")
                for each in dig(properties, "availableUpgrades", default=[])
                if (offered := Version.parse(each.get("version")))
            ),
        )

    @property
    def state(self) -> str:
        """Provisioning can have succeeded on a cluster that is not available."""
        hidden_trouble = self.provisioning == SUCCEEDED and self.status != AVAILABLE
        return self.status if hidden_trouble else self.provisioning

    @property
    def busy(self) -> bool:
        return self.state not in {SUCCEEDED, "Error", "", *FAILURES}

    @property
    def offers(self) -> list[Offer]:
        """Newest first. An upgrade that stopped halfway can be asked for again."""
        offers = {offer.version: offer for offer in self.available}
        wanted = self.requested
        if wanted and wanted.bundle != ABSENT and self.behind(wanted):
            offers.setdefault(wanted, Offer(wanted))
        # After a partial upgrade, Azure can still list versions that some nodes have passed.
        versions = [self.version, *(node.version for node in self.nodes)]
        newest = max(filter(None, versions), default=None)
        upgrades = (offer for offer in offers.values() if not newest or offer.version >= newest)
        return sorted(upgrades, reverse=True)

    @property
    def node_counts(self) -> list[tuple[Version | None, int]]:
        """The number of nodes on each version, newest first; None is an unreported version."""
        counts = Counter(node.version for node in self.nodes)
        return sorted(counts.items(), key=lambda item: item[0] or Version(0, 0), reverse=True)

    def behind(self, target: Version) -> list[Node]:
        return [node for node in self.nodes if node.version != target]

    def reached(self, target: Version) -> bool:
        arrived = bool(self.nodes) and self.version == target and not self.behind(target)
        return arrived and self.state == SUCCEEDED

    def progress(self, target: Version) -> str:
        behind, total = self.behind(target), len(self.nodes)
        rest = f" Not yet: {some((node.name for node in behind), most=3)}." if behind else ""
        return f"{total - len(behind)} of {total} nodes run {target}.{rest}"

    def why_not_upgrade(self, target: Version | None = None) -> str | None:
        """With no target: why it can be upgraded to nothing at all."""
        offered = [offer.version for offer in self.offers]
        if self.busy:
            return f"The cluster is {self.state} in Azure. Wait until that ends."
        if not offered:
            return "Azure offers this cluster no upgrade."
        choices = ", ".join(map(str, offered))
        if target and target not in offered and self.version and target < self.version:
            return (
                f"The control plane runs {self.version}, so Azure cannot upgrade the cluster to "
                f"{target}. It offers {choices}."
            )
        if target and target not in offered:
            return f"Azure does not offer this cluster {target}. It offers {choices}."
        return None


def facts(document: Document, agent_pools: list[Document] | None = None) -> Cluster:
    """Nodes say what a pool runs. `agent_pools` adds its settings, and the pools without nodes."""
    nexus = Nexus.parse(document)
    settings = {each["name"].lower(): each for each in agent_pools or ()}
    names = {node.pool.lower(): node.pool for node in nexus.nodes if node.pool}
    names |= {key: each["name"] for key, each in settings.items()}
    return Cluster(
        key=document["id"].lower(),
        name=document.get("name") or "",
        kind=NEXUS,
        location=(document.get("location") or "").lower(),
        version=nexus.version,
        state=nexus.state,
        pools=tuple(_pool(names[key], nexus, settings.get(key)) for key in sorted(names)),
        tags=document.get("tags") or {},
        windows={},
    )


def _node(node: Document, control_plane: Version | None) -> Node:
    pool = (node.get("agentPoolId") or "").rpartition("/")[2]
    version = Version.parse(node.get("kubernetesVersion"))
    # Control plane nodes report no bundle: theirs is the control plane's.
    if not pool and control_plane and version == replace(control_plane, bundle=ABSENT):
        version = control_plane
    rest = (node.get(name) or "" for name in ("detailedStatus", "powerState", "vmSkuName"))
    return Node(node.get("name") or "", pool, version, *rest)


def _pool(name: str, nexus: Nexus, document: Document | None) -> Pool:
    nodes = [node for node in nexus.nodes if node.pool.lower() == name.lower()]
    versions = [node.version for node in nodes if node.version]
    properties = dig(document, "properties", default={})
    settings = dig(properties, "upgradeSettings", default={})
    return Pool(
        name=name,
        version=min(versions, default=None) if len(versions) == len(nodes) else None,
        nodes=len(nodes),
        state=properties.get("provisioningState") or "",
        vm_size=properties.get("vmSkuName") or next((node.vm_size for node in nodes), ""),
        max_surge=settings.get("maxSurge") or "1",
        max_unavailable=settings.get("maxUnavailable") or "0",
        drain_minutes=(settings.get("drainTimeout") or 1800) // 60,
    )
