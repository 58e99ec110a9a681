"""Seeded random fleets and strategies, healthy or with problems planted in them."""

from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any

from apps.planning.documents import Document
from apps.planning.progress import CONTROL_PLANE_ONLY, FULL, NODE_IMAGE_ONLY
from apps.planning.strategy import Stages
from apps.planning.windows import DAYS
from apps.simulator.builder import weekly_window
from apps.simulator.clusters import Pool
from benchmarks.rehearsal import Rehearsal

REGIONS = ("westeurope", "northeurope", "eastus2")
SIZES = ("Standard_D4s_v5", "Standard_D8s_v5", "Standard_E4s_v5")
PROBLEMS = (
    *("stopped", "busy", "region", "skip", "lts", "skew", "os", "auto-provisioning", "channel"),
    *("arc", "window", "quota", "shared quota", "subnet", "budget", "removed API", "stopped there"),
    *("virtual machines quota", "blue-green quota", "failed at target", "automatic"),
)


class Estate:
    def __init__(self, seed: str, *, troubled: bool = False) -> None:
        random = self.random = Random(seed)
        self.world = Rehearsal(
            datetime(2027, 1, 4, tzinfo=UTC) + timedelta(minutes=random.randrange(7 * 24 * 60)),
            seed=random.getrandbits(32),
            noise=random.uniform(0.1, 0.35),
            window_lag=timedelta(hours=1),
            random_lag=True,
        )
        self.type = random.choice([FULL, FULL, CONTROL_PLANE_ONLY, NODE_IMAGE_ONLY])
        self._lts = random.random() < 0.2
        self.minor, self.target = (33, "1.34.7") if self._lts else (36, "1.37.1")
        self._troubled = troubled
        # None of these is told to the forecast.
        self._pace = random.uniform(0.5, 2)
        self._approval = timedelta(minutes=random.choice([10, 60, 240, 600]))
        self._windowed = random.choice([0, 0, 0.3, 1])
        self._windows = [self._window() for _ in range(random.randint(1, 4))]

        layout = [
            [f"s{stage}g{group}" for group in range(random.randint(1, 3))]
            for stage in range(random.randint(1, 4))
        ]
        groups = [group for stage in layout for group in stage]
        for group in groups:
            for number in range(random.randint(1, 8)):
                self._add(f"{group}-{number}", group)
        for number in range(random.randint(1, 4) if troubled else 0):
            self._plant(random.choice(PROBLEMS), f"{random.choice('az')}{number}", groups)
        self.stages: Stages = [self._stage(f"s{n}", names) for n, names in enumerate(layout)]
        if not troubled and random.random() < 0.1:
            self.stages = []

    def add_run(self, name: str, version: str) -> str:
        world = self.world
        return world.azure.add_run(
            world.fleet, name, version, stages=self.stages, upgrade_type=self.type
        )

    def approval(self) -> timedelta:
        return self._approval * self.random.lognormvariate(0, 0.8)

    def _add(self, name: str, group: str, **traits: Any) -> None:
        random = self.random
        pools = [
            Pool(
                f"pool{number}",
                random.choice([2, 3, 5, 10, 20]),
                random.choice(SIZES),
                max_surge=random.choice(["1", "10%", "33%"]),
            )
            for number in range(random.randint(1, 3))
        ]
        # Not the forecast's formula, and every cluster strays from it in its own way.
        minutes = 15 + sum(4 * pool.count / pool.surge for pool in pools) ** 0.9
        window = random.choice(self._windows) if random.random() < self._windowed else None
        usual = {
            "version": f"1.{self.minor}.0",
            "lts": self._lts,
            "region": random.choice(REGIONS),
            "pools": pools,
            "duration": timedelta(minutes=minutes * self._pace * random.lognormvariate(0, 0.3)),
            "window": window,
            "node_os_window": window,
        }
        settings: dict[str, Any] = usual | traits
        self.world.azure.add_member(self.world.fleet, name, group, **settings)

    def _plant(self, problem: str, name: str, groups: list[str]) -> None:
        azure, random = self.world.azure, self.random
        group, region = random.choice(groups), f"region{name}"
        if problem == "arc":
            azure.add_member(self.world.fleet, azure.arc_id(name), group)
            return
        if problem == "region":
            others = [f"region{letter}{number}" for letter in "az" for number in range(4)]
            azure.release(self.target, regions={*REGIONS, *others} - {region})
        if problem == "quota":
            azure.set_quota(random.choice([0, 3, 4, 12]), region=region)
        if problem in {"virtual machines quota", "blue-green quota"}:
            azure.set_quota(random.choice([0, 4, 12, 40]), region=region)
        if problem == "shared quota":
            azure.set_quota(random.choice([8, 16, 40]), None, region=REGIONS[0])
        never = weekly_window()
        never["maintenanceWindow"]["startDate"] = "2123-01-01"
        subnet = azure.add_subnet(name, random.choice([0, 30, 31, 100]))
        traits: dict[str, dict[str, Any]] = {
            "stopped": {"stopped": True},
            "stopped there": {"stopped": True, "version": self.target},
            "busy": {"state": "Updating"},
            "region": {"region": region},
            "skip": {"version": "1.35.2"},
            "lts": {"lts": False},
            "skew": {"pools": [Pool(version=f"1.{self.minor - 3}.0")]},
            "os": {"pools": [Pool(), Pool("win", os_sku="Windows2022")]},
            "auto-provisioning": {"node_auto_provisioning": True},
            "channel": {"upgrade_channel": "patch"},
            "window": {"window": never, "node_os_window": never},
            "quota": {"region": region, "pools": [Pool(count=20)]},
            "subnet": {"overlay": False, "pools": [Pool(count=20, subnet=subnet)]},
            "virtual machines quota": {
                "region": region,
                "pools": [Pool(virtual_machines={"Standard_D4s_v5": 2, "Standard_D8s_v5": 3})],
            },
            "blue-green quota": {"region": region, "pools": [Pool(count=5, blue_green=True)]},
            "failed at target": {
                "version": self.target,
                "state": "Failed",
                "pools": [Pool(state="Failed")],
                "image_age": timedelta(),
                "blocking_budget": True,
            },
            "automatic": {"automatic": True, "pools": []},
            "budget": {"blocking_budget": True},
            "removed API": {"removed_api": True},
        }
        self._add(name, group, **traits.get(problem, {}))

    def _stage(self, name: str, groups: list[str]) -> Document:
        random = self.random
        return {
            **self._scope(name, 0.3),
            "maxConcurrency": random.choice(["50", "50", "2", "4", "50%"]),
            "afterStageWaitInSeconds": random.choice([0, 0, 3600, 4 * 3600, 86_400]),
            "groups": [
                {**self._scope(each, 0.1), "maxConcurrency": random.choice(["1", "1", "3", "50%"])}
                for each in groups
            ],
        }

    def _scope(self, name: str, gated: float) -> Document:
        random = self.random
        scope: Document = {"name": name}
        for side in ("beforeGates", "afterGates"):
            if random.random() < gated:
                scope[side] = [{"type": "Approval"}]
        if random.random() < gated / 4:
            start = {"startDay": random.choice(DAYS), "startTime": "06:00", "utcOffset": "+01:00"}
            scope["beforeGates"] = [
                {"type": "ScheduledStart", "scheduledStartConfiguration": start}
            ]
        if self._troubled:
            # So that one failure does not hide the next.
            scope["maxAllowedFailures"] = "100%"
        return scope

    def _window(self) -> Document:
        random = self.random
        start, offset = f"{random.randrange(24):02}:00", random.choice(["+00:00", "-05:00"])
        window = weekly_window(random.choice(DAYS), start, random.choice([4, 6, 8]), offset)
        if random.random() < 0.5:
            window["maintenanceWindow"]["schedule"] = {"daily": {"intervalDays": 1}}
        return window
