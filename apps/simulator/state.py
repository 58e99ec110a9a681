"""Everything that the simulated Azure knows."""

from collections import deque
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random
from uuid import UUID

from apps.simulator.capacity import Capacity
from apps.simulator.catalogue import Catalogue
from apps.simulator.clusters import Cluster
from apps.simulator.nexus import NexusCluster
from apps.simulator.resources import Resource
from apps.simulator.steps import Run
from apps.simulator.timeline import Timeline
from apps.simulator.upgrade_log import LoggedUpgrade
from apps.simulator.wire import Document


@dataclass(slots=True)
class Options:
    page_size: int = 100
    latency: timedelta = timedelta()
    throttling: bool = False
    window_lag: timedelta = timedelta()
    # Draw each lag evenly between zero and `window_lag`, as hourly polling would.
    random_lag: bool = False
    start_delay: timedelta = timedelta()
    operation_duration: timedelta = timedelta()
    # The sigma of a log-normal factor on each upgrade's duration.
    noise: float = 0.0
    seed: int = 0
    log_size: int = 20_000


@dataclass(slots=True)
class Subscription:
    id: str
    name: str
    listed: bool = True
    denied: bool = False
    unregistered: set[str] = field(default_factory=set)


@dataclass(eq=False)
class Fleet(Resource):
    members: dict[str, Resource] = field(default_factory=dict)
    strategies: dict[str, Resource] = field(default_factory=dict)
    profiles: dict[str, Resource] = field(default_factory=dict)
    gates: dict[str, Resource] = field(default_factory=dict)
    runs: dict[str, Run] = field(default_factory=dict)


@dataclass(slots=True)
class Operation:
    name: str
    resource_id: str
    started: datetime
    ended: datetime | None = None
    error: Document | None = None


class Azure:
    """Every table is keyed in lower case, because IDs compare case-insensitively."""

    def __init__(self, now: datetime, options: Options) -> None:
        self.options = options
        self.timeline = Timeline(now)
        self.catalogue = Catalogue()
        self.capacity = Capacity()
        self.subscriptions: dict[str, Subscription] = {}
        self.clusters: dict[str, Cluster] = {}
        self.nexus_clusters: dict[str, NexusCluster] = {}
        self.fleets: dict[str, Fleet] = {}
        self.member_of_cluster: dict[str, Resource] = {}
        self.subnets: dict[str, str] = {}
        self.operations: dict[str, Operation] = {}
        self.upgrade_log: deque[LoggedUpgrade] = deque(maxlen=options.log_size)
        self.noise = Random(options.seed)
        self._guids = Random(f"guids {options.seed}")

    @property
    def now(self) -> datetime:
        return self.timeline.now

    def guid(self) -> str:
        return str(UUID(int=self._guids.getrandbits(128), version=4))

    def begin_operation(self, resource_id: str) -> Operation:
        operation = Operation(self.guid(), resource_id, self.now)
        self.operations[operation.name] = operation
        return operation

    def fleet_of(self, run: Run) -> Fleet | None:
        return self.fleets.get(run.fleet_id.lower())

    def clusters_in(self, subscription: str) -> dict[str, Cluster]:
        prefix = f"/subscriptions/{subscription}/"
        return {key: cluster for key, cluster in self.clusters.items() if key.startswith(prefix)}
