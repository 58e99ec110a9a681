"""The oracle's input. Nothing in this directory imports the product."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class Write:
    """A write that the simulator applied. `path` is in lower case, and `time` is unique."""

    time: datetime
    method: str
    path: str
    body: dict = field(default_factory=dict)

    @property
    def properties(self):
        return self.body.get("properties", {})

    def __str__(self):
        return f"{self.method} {'/'.join(self.path.split('/')[7:])} at {self.time:%T.%f}"[:-3]


@dataclass(frozen=True)
class Gate:
    id: str
    state: str
    ended_at: datetime | None


@dataclass(frozen=True)
class Upgrade:
    """A cluster began to upgrade. `run` is empty for a Nexus cluster."""

    time: datetime
    cluster: str
    run: str = ""
    profile: str = ""
    # When the run first started.
    started_at: datetime | None = None
    # The gates directly before the cluster.
    gates: tuple[Gate, ...] = ()
    # When each skipped wait before the cluster was skipped.
    wait_skip_times: tuple[datetime, ...] = ()


@dataclass(frozen=True)
class Request:
    """An API request that the test made and fleetweb accepted."""

    time: datetime
    user: str
    kind: str
    # A resource ID, or the name of a user, policy, freeze or campaign.
    subject: str
    data: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Vote:
    """A vote or an override that fleetweb accepted, with what the voter was asked to approve."""

    time: datetime
    user: str
    approval_id: int
    # The resource ID of a gate or of an operation's resource, or the name of a campaign.
    subject: str
    operation_kind: str = ""
    # When the operation was requested.
    requested_at: datetime | None = None
    is_override: bool = False
    # For a gate: the resource ID of its run.
    run: str = ""


@dataclass
class History:
    """Each list is in time order."""

    writes: list[Write] = field(default_factory=list)
    upgrades: list[Upgrade] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    votes: list[Vote] = field(default_factory=list)
    # When the health endpoint answered 200.
    passed_probes: list[datetime] = field(default_factory=list)
    # The Arc ID under which each Nexus cluster joins a fleet.
    arc_ids: dict[str, str] = field(default_factory=dict)

    def list_writes(self, method, path, until):
        return [
            write
            for write in self.writes
            if (write.method, write.path) == (method, path) and write.time <= until
        ]

    def list_requests(self, kinds, subject, until):
        """With `subject` None, return the requests on every subject."""
        return [
            request
            for request in self.requests
            if request.kind in kinds and subject in {None, request.subject}
            if request.time <= until
        ]


def get_parent_id(resource_id):
    return resource_id.rsplit("/", 2)[0]


def get_name(resource_id):
    return resource_id.rpartition("/")[2]


def is_within(resource_id, scope):
    return not scope or f"{resource_id}/".startswith(f"{scope}/")
