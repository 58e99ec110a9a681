"""One division of the demo company: its fleets, and what has happened to them."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from random import Random
from uuid import UUID

from apps.simulator.app import Simulator
from apps.simulator.builder import weekly_window
from apps.simulator.catalogue import image_name, version_of
from apps.simulator.clusters import Pool
from apps.simulator.demo.blueprints import BLUEPRINTS, REGION_CODES, Blueprint, Cohort
from apps.simulator.demo.sandbox import History
from apps.simulator.strategies import DAYS

STRAY_NAMES = ("intranet", "ml-lab", "vendor-poc", "gitops", "legacy-crm", "hackathon", "bi", "vpn")
STRAY_VERSIONS = ("1.34.7", "1.37.1", "1.33.9", "1.36", "1.33.6", "1.37.0", "1.35", "1.34.5")
IN_FLEETS = sum(cohort.size for blueprint in BLUEPRINTS for cohort in blueprint.cohorts)
UNREADABLE = 1
USUAL_SIZE = IN_FLEETS + len(STRAY_NAMES) + UNREADABLE
PAST_RUN_DAYS = (68, 38)


@dataclass(slots=True)
class Built:
    blueprint: Blueprint
    subscription: str
    fleet: str
    strategy: str
    clusters: dict[str, list[str]] = field(default_factory=dict)


class Division:
    def __init__(
        self, simulator: Simulator, random: Random, number: int, size: int, today: datetime
    ) -> None:
        self.simulator, self.random, self.scale = simulator, random, size / USUAL_SIZE
        self.suffix = f"-{number}" if number > 1 else ""
        # Far enough ahead that windows are closed today in every time zone.
        self.window_day = DAYS[(today.weekday() + 3) % 7]
        self.fleets = [self._build(blueprint) for blueprint in BLUEPRINTS]
        self.storefront, self.payments, self.data, self.development, self.warehouses = self.fleets
        joined = sum(len(group) for built in self.fleets for group in built.clusters.values())
        self._add_strays(max(2, size - joined - UNREADABLE))
        self._add_edge_sites()
        simulator.add_profile(self.development.fleet, "weekly-images", "NodeImage")

    def history(self) -> History:
        history: History = []
        for built in self.fleets:
            for days, version in zip(PAST_RUN_DAYS, built.blueprint.versions[1:], strict=True):
                ago = timedelta(days=days, hours=self.random.uniform(0, 96))
                approval = timedelta(minutes=self.random.uniform(40, 240))
                history.append((ago, partial(self._upgrade, built, version, approval)))
        return [
            *history,
            (timedelta(days=5), self._add_late_profile),
            (timedelta(days=2, hours=3), self._hide_a_failure),
            (timedelta(hours=14), self._fail_on_a_budget),
            (timedelta(hours=6, minutes=25), partial(self._upgrade, self.payments, "1.36.3")),
            (timedelta(minutes=12), partial(self._upgrade, self.storefront, "1.36.3")),
            (timedelta(minutes=5), self._add_readiness_problems),
        ]

    def _subscription(self, name: str, *, listed: bool = True) -> str:
        guid = str(UUID(int=self.random.getrandbits(128), version=4))
        return self.simulator.add_subscription(guid, f"{name}{self.suffix}", listed=listed)

    def _build(self, blueprint: Blueprint) -> Built:
        subscription = self._subscription(f"Larkspur {blueprint.subscription}")
        fleet = self.simulator.add_fleet(
            blueprint.name + self.suffix,
            subscription=subscription,
            resource_group=f"rg-{blueprint.name}-fleet",
            tags={"owner": blueprint.owner},
            identity={"type": "SystemAssigned"},
        )
        strategy = self.simulator.add_strategy(fleet, blueprint.strategy, blueprint.stages)
        built = Built(blueprint, subscription, fleet, strategy)
        serial = 0
        for cohort in blueprint.cohorts:
            size = max(min(2, cohort.size), round(cohort.size * self.scale))
            built.clusters[cohort.group] = [
                self._join(built, cohort, serial + index) for index in range(size)
            ]
            serial += size
        return built

    def _join(self, built: Built, cohort: Cohort, serial: int) -> str:
        blueprint, random = built.blueprint, self.random
        region = cohort.regions[serial % len(cohort.regions)]
        workload = random.choice(blueprint.workloads)
        place = f"{cohort.environment}-{REGION_CODES[region]}"
        name = f"{workload}-{place}-{serial + 1:02}{self.suffix}"
        subnet = self.simulator.add_subnet(name, 180, subscription=built.subscription)
        os_sku = random.choice(("Ubuntu", "Ubuntu", "AzureLinux"))
        nodes = max(2, round(blueprint.minutes[0] * random.uniform(0.5, 1)))
        window = None
        if cohort.window:
            window = weekly_window(self.window_day, cohort.window[0], 6, cohort.window[1])
        cluster = self.simulator.add_cluster(
            name,
            blueprint.versions[0],
            region=region,
            subscription=built.subscription,
            resource_group=f"rg-{blueprint.name}-{place}",
            pools=[
                Pool("system", 3, os_sku=os_sku, max_surge="33%", subnet=subnet),
                Pool(workload, nodes, blueprint.vm_size, os_sku, max_surge="33%", subnet=subnet),
            ],
            window=window,
            node_os_window=window,
            duration=timedelta(minutes=random.uniform(*blueprint.minutes)),
            lts=blueprint.lts,
            tags={"owner": blueprint.owner, "env": cohort.environment, "app": workload},
        )
        labels = {"env": cohort.environment, "app": workload}
        self.simulator.add_member(built.fleet, cluster, cohort.group, labels)
        return cluster

    def _add_strays(self, count: int) -> None:
        for serial in range(count):
            turn, index = divmod(serial, len(STRAY_NAMES))
            self.simulator.add_cluster(
                f"{STRAY_NAMES[index]}-{turn + 1:02}{self.suffix}",
                STRAY_VERSIONS[index],
                region=self.random.choice(list(REGION_CODES)),
                subscription=self.development.subscription,
                resource_group=f"rg-{STRAY_NAMES[index]}",
                lts=STRAY_VERSIONS[index].startswith("1.33"),
                node_os_channel="NodeImage",
                tags={"owner": "corporate-it", "env": "internal"},
            )

    def _add_edge_sites(self) -> None:
        simulator, fleet = self.simulator, self.warehouses.fleet
        subscription = self.warehouses.subscription
        partner = self._subscription("Partner Logistics", listed=False)
        simulator.add_member(
            fleet, f"partner-3pl{self.suffix}", version="1.33.9", lts=True, subscription=partner
        )
        simulator.deny(partner)
        sites = {"rotterdam": "v1.33.5-2", "leipzig": "v1.33.5-4", "zaragoza": "v1.34.3-2"}
        nexus = [
            simulator.add_nexus_cluster(
                f"5g-{site}{self.suffix}",
                version,
                pools={"system": 2, "packetcore": 3},
                subscription=subscription,
                resource_group="rg-private-5g",
                node_duration=timedelta(seconds=10),
                tags={"owner": "network-engineering", "env": "prod"},
            )
            for site, version in sites.items()
        ]
        for cluster in (nexus[0], f"sorter-lyon{self.suffix}"):
            simulator.add_member(
                fleet, simulator.arc_id(cluster, subscription), labels={"env": "edge"}
            )

    def _upgrade(self, built: Built, version: str, approval: timedelta | None = None) -> None:
        name = f"upgrade-{version.replace('.', '-')}"
        run = self.simulator.add_run(
            built.fleet, name, version, strategy=built.strategy, images="Consistent"
        )
        self.simulator.start(run, approve_after=approval)

    def _add_late_profile(self) -> None:
        """Made after the newest release, so it has never fired."""
        self.simulator.add_profile(
            self.warehouses.fleet,
            "lts-patches",
            "TargetKubernetesVersion",
            self.warehouses.strategy,
            targetKubernetesVersion="1.32",
            longTermSupport=True,
        )

    def _hide_a_failure(self) -> None:
        self.simulator.change_cluster(self.development.clusters["test"][1], drain_failure=True)
        self._upgrade(self.development, "1.37.1")

    def _fail_on_a_budget(self) -> None:
        cluster = self.data.clusters["batch"][min(3, len(self.data.clusters["batch"]) - 1)]
        self.simulator.change_cluster(cluster, blocking_budget=True)
        self._evaluate(cluster, "1.36.3")
        self._upgrade(self.data, "1.36.3")

    def _add_readiness_problems(self) -> None:
        simulator = self.simulator
        dev, streaming = self.development.clusters["dev"], self.data.clusters["streaming"]
        sites = self.warehouses.clusters["sites"]
        simulator.change_cluster(dev[0], stopped=True)
        simulator.change_cluster(dev[1], upgrade_channel="rapid", node_os_channel="NodeImage")
        simulator.change_cluster(sites[0], removed_api=True)
        self._evaluate(sites[0], "1.33.9")
        simulator.set_quota(
            8,
            self.data.blueprint.vm_size,
            region=simulator.cluster(streaming[0]).region,
            subscription=self.data.subscription,
        )
        trailing = simulator.cluster(streaming[1]).pools[-1]
        trailing.version = "1.34.5"
        published = simulator.clock().date() - timedelta(days=140)
        trailing.image = image_name(trailing.os_sku, version_of(trailing.version), published)
        group = sites[1].partition("/providers/")[0]
        snapshot = f"{group}/providers/Microsoft.ContainerService/snapshots/certified-image"
        simulator.cluster(sites[1]).pools[-1].snapshot = snapshot

    def _evaluate(self, cluster: str, version: str) -> None:
        body = {"upgradeType": "ControlPlaneAndAgentPools", "targetKubernetesVersion": version}
        self.simulator.call("POST", f"{cluster}/generateUpgradeInsights", body)
