"""A healthy, idle fleet on which a whole run takes about two minutes."""

from datetime import timedelta
from functools import partial

from apps.simulator.app import Simulator
from apps.simulator.clusters import Pool
from apps.simulator.timeline import Action
from apps.simulator.wire import Document

History = list[tuple[timedelta, Action]]

SUBSCRIPTION = "5a4db0c5-0001-4c1e-9a70-3f2b8d6e4c19"
GROUPS = {
    "canary": ("westeurope", 1),
    "staging": ("westeurope", 3),
    "prod-eu": ("northeurope", 4),
    "prod-us": ("eastus2", 4),
}
SANDBOX_SIZE = sum(size for _, size in GROUPS.values())
STAGES: list[Document] = [
    {
        "name": "canary",
        "groups": [{"name": "canary"}],
        "afterGates": [{"type": "Approval", "displayName": "Canary looks healthy"}],
    },
    {
        "name": "staging",
        "groups": [{"name": "staging", "maxConcurrency": "2"}],
        "afterStageWaitInSeconds": 10,
    },
    {"name": "prod", "groups": [{"name": "prod-eu"}, {"name": "prod-us"}]},
]


class Sandbox:
    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        simulator.add_subscription(SUBSCRIPTION, "Larkspur Sandbox")
        self.fleet = simulator.add_fleet(
            "sandbox", subscription=SUBSCRIPTION, resource_group="rg-sandbox"
        )
        for group, (region, size) in GROUPS.items():
            environment = group.partition("-")[0]
            for number in range(1, size + 1):
                simulator.add_member(
                    self.fleet,
                    f"sbx-{group}-{number:02}",
                    group,
                    {"env": environment},
                    version="1.35.4",
                    region=region,
                    subscription=SUBSCRIPTION,
                    resource_group="rg-sandbox",
                    pools=[Pool("system", 1), Pool("apps", 2)],
                    duration=timedelta(seconds=13 + number),
                    tags={"owner": "platform", "env": environment},
                )
        self.strategy = simulator.add_strategy(self.fleet, "canary-staging-prod", STAGES)

    def history(self) -> History:
        past = {44: "1.35.6", 23: "1.36.1", 6: "1.36.2"}
        return [(timedelta(days=ago), partial(self._upgrade, to)) for ago, to in past.items()]

    def _upgrade(self, version: str) -> None:
        name = f"upgrade-{version.replace('.', '-')}"
        run = self.simulator.add_run(
            self.fleet, name, version, strategy=self.strategy, images="Consistent"
        )
        self.simulator.start(run, approve_after=timedelta(seconds=6))
