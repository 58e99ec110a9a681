"""An update run as a tree of steps, and the status that Azure reports for it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from apps.planning.versions import NodeImage, Version
from apps.simulator.resources import Resource
from apps.simulator.wire import Document, compact, stamp

ALWAYS = datetime.min.replace(tzinfo=UTC)
NEVER = datetime.max.replace(tzinfo=UTC)
FINAL = ("Completed", "Skipped", "Failed")


@dataclass(eq=False, kw_only=True)
class Step:
    name: str = ""
    state: str = "NotStarted"
    started: datetime | None = None
    ended: datetime | None = None
    error: Document | None = None

    @property
    def is_over(self) -> bool:
        return self.state in FINAL

    def enter(self, state: str, now: datetime) -> None:
        self.state, self.started, self.ended = state, self.started or now, None

    def finish(self, state: str, now: datetime) -> None:
        self.state, self.ended = state, now

    def status(self, state: str = "") -> Document:
        return compact(
            state=state or self.state,
            startTime=stamp(self.started),
            completedTime=stamp(self.ended),
            error=self.error,
        )


@dataclass(eq=False, kw_only=True)
class Member(Step):
    cluster_id: str
    message: str | None = None
    operation_id: str | None = None
    retry_at: datetime = ALWAYS

    def document(self, halting: bool) -> Document:
        return compact(
            name=self.name,
            clusterResourceId=self.cluster_id,
            operationId=self.operation_id,
            message=self.message,
            status=self.status("Stopping" if halting and self.state == "Running" else ""),
        )


@dataclass(eq=False, kw_only=True)
class Gate(Step):
    configuration: Document
    place: Document
    resource: Resource | None = None

    def finish(self, state: str, now: datetime) -> None:
        super().finish(state, now)
        if self.resource:
            self.resource.properties["state"] = state
            self.resource.touch()

    def document(self) -> Document:
        return compact(
            displayName=self.configuration.get("displayName"),
            gateId=self.resource.id if self.resource else None,
            status=self.status(),
        )


@dataclass(eq=False, kw_only=True)
class Scope(Step):
    """What stages and groups have in common."""

    concurrency: int
    allowed_failures: int
    before: list[Gate]
    after: list[Gate]
    running: int = 0
    failures: int = 0

    @property
    def gates(self) -> list[Gate]:
        return self.before + self.after

    @property
    def has_room(self) -> bool:
        return self.running < self.concurrency

    @property
    def has_failed(self) -> bool:
        return self.failures > self.allowed_failures

    def _document(self, halt: str, busy: bool, **children: object) -> Document:
        """An unfinished scope takes its state from what is happening inside it."""
        if self.state != "Running":
            state = self.state
        elif halt:
            state = "Stopping" if self.running else "Failed" if self.has_failed else "Stopped"
        else:
            state = "Running" if busy else "Pending"
        return compact(
            name=self.name,
            status=self.status(state),
            maxConcurrency=self.concurrency,
            maxAllowedFailures=self.allowed_failures,
            failureCount=self.failures,
            beforeGates=[gate.document() for gate in self.before],
            afterGates=[gate.document() for gate in self.after],
            **children,
        )


@dataclass(eq=False, kw_only=True)
class Group(Scope):
    members: list[Member]
    queue: list[Member]
    queue_sorted_until: datetime = ALWAYS

    def document(self, halt: str) -> Document:
        members = [member.document(bool(halt)) for member in self.members]
        return self._document(halt, self.running > 0, members=members)


@dataclass(eq=False, kw_only=True)
class Stage(Scope):
    groups: list[Group]
    wait_seconds: int
    wait: Step = field(default_factory=Step)
    turn: int = 0

    @property
    def is_busy(self) -> bool:
        at_gate = any(gate.state == "Pending" for gate in self.gates)
        return self.running > 0 or (self.wait.state == "Running" and not at_gate)

    def document(self, halt: str) -> Document:
        wait = {"status": self.wait.status(), "waitDurationInSeconds": self.wait_seconds}
        document = self._document(
            halt,
            self.is_busy,
            groups=[group.document(halt) for group in self.groups],
            afterStageWaitStatus=wait if self.wait_seconds else None,
        )
        if self.has_failed or any(group.has_failed for group in self.groups):
            document["status"]["state"] = "Stopping" if self.running else "Failed"
        return document


@dataclass(frozen=True, slots=True)
class Target:
    """What a run upgrades to. `images` is by family; None means each region's latest."""

    type: str = "NodeImageOnly"
    version: Version | None = None
    images: dict[str, NodeImage] | None = None
    selection: str = "Latest"


@dataclass(eq=False)
class Run(Resource):
    target: Target = field(default_factory=Target)
    stages: list[Stage] = field(default_factory=list)
    step: Step = field(default_factory=Step)
    start_accepted: bool = False
    # "Stopped" or "Failed": where the run ends up once upgrades in flight have finished.
    halt: str = ""
    approve_after: timedelta | None = None
    alarms: set[datetime] = field(default_factory=set)
    _rendered: Document = field(default_factory=dict)

    @property
    def fleet_id(self) -> str:
        return self.id.rsplit("/", 2)[0]

    @property
    def state(self) -> str:
        if self.step.state != "Running":
            return self.step.state
        if self.halt:
            return "Stopping"
        return "Running" if any(stage.is_busy for stage in self.stages) else "Pending"

    def groups(self) -> Iterator[Group]:
        return (group for stage in self.stages for group in stage.groups)

    def members(self) -> Iterator[Member]:
        return (member for group in self.groups() for member in group.members)

    def gates(self) -> Iterator[Gate]:
        return (gate for scope in (*self.stages, *self.groups()) for gate in scope.gates)

    def document(self) -> Document:
        if self._rendered.get("eTag") != self.etag:
            images = [{"version": image.name} for image in (self.target.images or {}).values()]
            self._rendered = super().document()
            self._rendered["properties"]["status"] = {
                "status": self.step.status(self.state),
                "failureCount": sum(stage.failures for stage in self.stages),
                "nodeImageSelection": compact(selectedNodeImageVersions=images),
                "stages": [stage.document(self.halt) for stage in self.stages],
            }
        return self._rendered
