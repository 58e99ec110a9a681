"""Setting an estate up. Every `add_` method returns the ID by which others name the thing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from apps.simulator.capacity import REGIONAL_TOTAL, family_and_cores, quota_key
from apps.simulator.catalogue import image_name, version_of
from apps.simulator.clusters import AUTO_UPGRADE_WINDOW, NODE_OS_WINDOW, Cluster, Pool
from apps.simulator.colleague import Colleague
from apps.simulator.nexus import NexusCluster, Node
from apps.simulator.routes.calls import CONTAINERS
from apps.simulator.state import Subscription
from apps.simulator.wire import Document, compact

SUBSCRIPTION = "11111111-1111-4111-8111-111111111111"
REGION = "westeurope"


class Builder(Colleague):
    def add_subscription(
        self, subscription: str = SUBSCRIPTION, name: str = "", *, listed: bool = True
    ) -> str:
        with self.present() as azure:
            new = Subscription(subscription, name or f"Subscription {subscription[:8]}", listed)
            azure.subscriptions.setdefault(subscription.lower(), new)
        return subscription

    def deny(self, subscription: str = SUBSCRIPTION, *, denied: bool = True) -> None:
        with self.present() as azure:
            azure.subscriptions[subscription.lower()].denied = denied

    def unregister(self, provider: str, subscription: str = SUBSCRIPTION) -> None:
        with self.present() as azure:
            azure.subscriptions[subscription.lower()].unregistered.add(provider)

    def add_cluster(
        self,
        name: str,
        version: str = "1.35.4",
        *,
        region: str = REGION,
        subscription: str = SUBSCRIPTION,
        resource_group: str = "clusters",
        pools: Sequence[Pool] = (),
        image_age: timedelta = timedelta(weeks=4),
        window: Document | None = None,
        node_os_window: Document | None = None,
        **traits: Any,
    ) -> str:
        """`traits` are fields of Cluster. With no `image_age`, pools run the newest image."""
        path = f"{CONTAINERS}/managedClusters/{name}"
        cluster_id = self._resource_id(subscription, resource_group, path)
        with self.present() as azure:
            running = azure.catalogue.resolve(version_of(version))
            day = azure.catalogue.newest_image_day(region, azure.now.date()) - image_age
            pools = pools or ([] if traits.get("automatic") else [Pool()])
            own = [replace(pool, version=pool.version or str(running)) for pool in pools]
            for pool in own:
                pool.image = pool.image or image_name(pool.os_sku, version_of(pool.version), day)
            cluster = Cluster(cluster_id, region, running, own, requested_version=version, **traits)
            for key, properties in {
                AUTO_UPGRADE_WINDOW: window,
                NODE_OS_WINDOW: node_os_window,
            }.items():
                if properties:
                    cluster.set_window(key, properties)
            azure.clusters[cluster_id.lower()] = cluster
        return cluster_id

    def add_nexus_cluster(
        self,
        name: str,
        version: str = "v1.33.5-2",
        *,
        offered: Sequence[str] = ("v1.33.5-4", "v1.33.7-1", "v1.34.3-2", "v1.35.1-1"),
        control_plane: int = 3,
        pools: Mapping[str, int] | None = None,
        region: str = REGION,
        subscription: str = SUBSCRIPTION,
        resource_group: str = "nexus",
        **traits: Any,
    ) -> str:
        """`pools` gives each pool's node count. `traits` are fields of NexusCluster."""
        path = f"providers/Microsoft.NetworkCloud/kubernetesClusters/{name}"
        cluster_id = self._resource_id(subscription, resource_group, path)
        running, upgrades = version_of(version), [version_of(each) for each in offered]
        nodes = [Node(f"{name}-control-plane-{n}", None, running) for n in range(control_plane)]
        for pool, count in (pools or {"system": 2}).items():
            nodes += [Node(f"{name}-{pool}-{n}", pool, running) for n in range(count)]
        with self.present() as azure:
            traits |= {"region": region, "version": running, "offered": upgrades, "nodes": nodes}
            azure.nexus_clusters[cluster_id.lower()] = NexusCluster(
                cluster_id, azure.guid(), **traits
            )
        return cluster_id

    def arc_id(self, name: str, subscription: str = SUBSCRIPTION) -> str:
        """The ID by which an Arc cluster joins a fleet. Give a Nexus cluster's ID to link them."""
        with self.present() as azure:
            if nexus := azure.nexus_clusters.get(name.lower()):
                return nexus.connected_cluster_id
        path = f"providers/Microsoft.Kubernetes/connectedClusters/{name}"
        return self._resource_id(subscription, "arc", path)

    def add_subnet(self, name: str, free: int, *, subscription: str = SUBSCRIPTION) -> str:
        path = f"providers/Microsoft.Network/virtualNetworks/vnet-{name}/subnets/{name}"
        subnet_id = self._resource_id(subscription, "network", path)
        with self.present() as azure:
            azure.subnets[subnet_id.lower()] = subnet_id
            azure.capacity.spare[subnet_id.lower()] = free
        return subnet_id

    def set_quota(
        self,
        free: int,
        vm_size: str | None = "Standard_D4s_v5",
        *,
        region: str = REGION,
        subscription: str = SUBSCRIPTION,
    ) -> None:
        """Leave `free` vCPUs in the size's family, or in the whole region when it is None."""
        family = family_and_cores(vm_size)[0] if vm_size else REGIONAL_TOTAL
        with self.present() as azure:
            azure.capacity.spare[quota_key(subscription.lower(), region, family)] = free

    def add_fleet(
        self,
        name: str = "fleet",
        *,
        region: str = REGION,
        subscription: str = SUBSCRIPTION,
        resource_group: str = "fleets",
        **body: Any,
    ) -> str:
        fleet = self._resource_id(subscription, resource_group, f"{CONTAINERS}/fleets/{name}")
        self.call("PUT", fleet, {"location": region, **body})
        return fleet

    def add_member(
        self,
        fleet: str,
        cluster: str,
        group: str | None = None,
        labels: Mapping[str, str] | None = None,
        *,
        name: str = "",
        **new_cluster: Any,
    ) -> str:
        """`cluster` is an ID, or the name of a cluster to add with `new_cluster` as arguments."""
        if not cluster.startswith("/"):
            cluster = self.add_cluster(cluster, **new_cluster)
        member = f"{fleet}/members/{name or cluster.rpartition('/')[2].lower()}"
        return self._put(member, clusterResourceId=cluster, group=group, labels=labels)

    def add_strategy(self, fleet: str, name: str, stages: Sequence[Document]) -> str:
        return self._put(f"{fleet}/updateStrategies/{name}", strategy={"stages": stages})

    def add_profile(
        self,
        fleet: str,
        name: str,
        channel: str = "Stable",
        strategy: str | None = None,
        **more: Any,
    ) -> str:
        profile = f"{fleet}/autoUpgradeProfiles/{name}"
        return self._put(profile, channel=channel, updateStrategyId=strategy, **more)

    def add_run(
        self,
        fleet: str,
        name: str = "run",
        version: str = "1.36.3",
        *,
        stages: Sequence[Document] = (),
        strategy: str | None = None,
        upgrade_type: str = "Full",
        images: str | Sequence[str] = "Latest",
        start: bool = False,
    ) -> str:
        """`images` is Latest, Consistent, or the image names of a Custom selection."""
        target = None if upgrade_type == "NodeImageOnly" else version
        selection: Document = {"type": images}
        if not isinstance(images, str):
            custom = [{"version": image} for image in images]
            selection = {"type": "Custom", "customNodeImageVersions": custom}
        run = self._put(
            f"{fleet}/updateRuns/{name}",
            strategy={"stages": stages} if stages else None,
            updateStrategyId=strategy,
            managedClusterUpdate={
                "upgrade": compact(type=upgrade_type, kubernetesVersion=target),
                "nodeImageSelection": selection,
            },
        )
        if start:
            self.start(run)
        return run

    def _resource_id(self, subscription: str, resource_group: str, path: str) -> str:
        self.add_subscription(subscription)
        return f"/subscriptions/{subscription}/resourceGroups/{resource_group}/{path}"


def weekly_window(
    day: str = "Saturday", start: str = "22:00", hours: int = 4, offset: str = "+00:00"
) -> Document:
    """The properties of a maintenance configuration."""
    window = {
        "schedule": {"weekly": {"intervalWeeks": 1, "dayOfWeek": day}},
        "startDate": "2024-01-01",
        "startTime": start,
        "durationHours": hours,
        "utcOffset": offset,
    }
    return {"maintenanceWindow": window}
