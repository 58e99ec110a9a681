"""A small fleet on which a campaign meets a blocker and two failures within minutes."""

from datetime import timedelta
from functools import partial

from apps.simulator.app import Simulator
from apps.simulator.clusters import Cluster, Pool
from apps.simulator.demo.sandbox import SUBSCRIPTION, History
from apps.simulator.timeline import Timeline
from apps.simulator.wire import Document

MEMBERS: dict[str, tuple[str, Document]] = {
    "kiosk-pilot": ("pilot", {"drain_failure": True}),
    "kiosk-lisbon": ("stores", {}),
    "kiosk-oslo": ("stores", {"drain_failure": True}),
    "kiosk-vienna": ("stores", {"stopped": True}),
}
# The pilot's failure fails the run, which needs a restart. A store's is let by, for a catch-up.
STAGES: list[Document] = [
    {"name": "pilot", "groups": [{"name": "pilot"}]},
    {
        "name": "stores",
        "maxAllowedFailures": "1",
        "groups": [{"name": "stores", "maxConcurrency": "100%", "maxAllowedFailures": "1"}],
    },
]


class Kiosks:
    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        fleet = simulator.add_fleet("kiosks", subscription=SUBSCRIPTION, resource_group="rg-kiosks")
        self.clusters = []
        for name, (group, traits) in MEMBERS.items():
            cluster = simulator.add_cluster(
                name,
                "1.35.6",
                subscription=SUBSCRIPTION,
                resource_group="rg-kiosks",
                pools=[Pool("system", 1)],
                duration=timedelta(seconds=12),
                tags={"owner": "retail-it", "env": "prod"},
                **traits,
            )
            simulator.add_member(fleet, cluster, group)
            self.clusters.append(simulator.cluster(cluster))
        simulator.add_strategy(fleet, "pilot-then-stores", STAGES)

    def history(self) -> History:
        return [(timedelta(), self._watch)]

    def _watch(self) -> None:
        with self.simulator.present() as azure:
            for cluster in self.clusters:
                _mend_once_failed(azure.timeline, cluster)


def _mend_once_failed(timeline: Timeline, cluster: Cluster) -> None:
    """As its owner would, so that the second try succeeds."""
    if cluster.state == "Failed":
        cluster.drain_failure = False
    if cluster.drain_failure:
        timeline.after(timedelta(seconds=1), partial(_mend_once_failed, timeline, cluster))
