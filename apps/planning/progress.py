"""An update run as Azure reports it: what it upgrades to, and how far each part has got."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from apps.planning.documents import Document, dig, moment
from apps.planning.strategy import Gate, Group, Stage, parse_stages
from apps.planning.versions import NodeImage, Version

NOT_STARTED, RUNNING, PENDING, STOPPING = "NotStarted", "Running", "Pending", "Stopping"
STOPPED, FAILED, SKIPPED, COMPLETED = "Stopped", "Failed", "Skipped", "Completed"
UNKNOWN = "Unknown"

UNDER_WAY = frozenset({RUNNING, PENDING})
MOVING = UNDER_WAY | {STOPPING}
STARTABLE = frozenset({NOT_STARTED, STOPPED, FAILED})
FINISHED = frozenset({COMPLETED, SKIPPED})
ENDED = FINISHED | {STOPPED, FAILED}

FULL, CONTROL_PLANE_ONLY, NODE_IMAGE_ONLY = "Full", "ControlPlaneOnly", "NodeImageOnly"
CONSISTENT, LATEST, CUSTOM = "Consistent", "Latest", "Custom"


@dataclass(frozen=True, slots=True)
class Upgrade:
    type: str
    version: Version | None = None
    image_selection: str = ""
    images: tuple[NodeImage, ...] = ()  # Those that Azure selected, or the custom list.

    def __str__(self) -> str:
        if self.type == NODE_IMAGE_ONLY:
            return "Node images"
        prefix = {FULL: "Kubernetes", CONTROL_PLANE_ONLY: "Control plane"}.get(self.type, self.type)
        return f"{prefix} {self.version or ''}".strip()

    @staticmethod
    def parse(properties: Document) -> Upgrade:
        update = dig(properties, "managedClusterUpdate", default={})
        listed = dig(
            properties, "status", "nodeImageSelection", "selectedNodeImageVersions"
        ) or dig(update, "nodeImageSelection", "customNodeImageVersions", default=[])
        return Upgrade(
            type=dig(update, "upgrade", "type", default=UNKNOWN),
            version=Version.parse(dig(update, "upgrade", "kubernetesVersion")),
            image_selection=dig(update, "nodeImageSelection", "type", default=""),
            images=tuple(filter(None, (NodeImage.parse(dig(each, "version")) for each in listed))),
        )


@dataclass(frozen=True, slots=True)
class Status:
    state: str = NOT_STARTED
    started_at: datetime | None = None
    completed_at: datetime | None = None
    error_code: str = ""
    error_message: str = ""

    @staticmethod
    def parse(holder: Document) -> Status:
        status = holder.get("status") or {}
        error = status.get("error") or {}
        return Status(
            status.get("state") or UNKNOWN,
            moment(status.get("startTime")),
            moment(status.get("completedTime")),
            error.get("code") or "",
            error.get("message") or "",
        )


@dataclass(frozen=True, slots=True)
class MemberProgress:
    name: str
    cluster_key: str
    status: Status
    message: str = ""


@dataclass(frozen=True, slots=True)
class GateProgress:
    gate: Gate
    status: Status
    key: str = ""  # Of the gate resource, which exists once the run reaches it.


@dataclass(frozen=True, slots=True)
class GroupProgress:
    name: str
    status: Status
    members: tuple[MemberProgress, ...] = ()
    before: tuple[GateProgress, ...] = ()
    after: tuple[GateProgress, ...] = ()
    concurrency: int | None = None
    allowed_failures: int | None = None
    failure_count: int | None = None


@dataclass(frozen=True, slots=True)
class StageProgress:
    name: str
    status: Status
    groups: tuple[GroupProgress, ...] = ()
    before: tuple[GateProgress, ...] = ()
    after: tuple[GateProgress, ...] = ()
    concurrency: int | None = None
    wait: timedelta = timedelta()
    wait_status: Status | None = None
    allowed_failures: int | None = None
    failure_count: int | None = None

    @property
    def members(self) -> list[MemberProgress]:
        return [member for group in self.groups for member in group.members]

    @property
    def wait_ends(self) -> datetime | None:
        waiting = self.wait_status
        if waiting and waiting.state in UNDER_WAY and waiting.started_at:
            return waiting.started_at + self.wait
        return None


@dataclass(frozen=True, slots=True)
class Progress:
    status: Status
    stages: tuple[StageProgress, ...] = ()

    @staticmethod
    def parse(properties: Document, *, members: bool = True) -> Progress:
        """Members are nearly all of the work, so those who need none can go without."""
        status = dig(properties, "status", default={})
        planned = parse_stages(dig(properties, "strategy", "stages", default=[]))
        by_name = {stage.name: stage for stage in planned}
        return Progress(
            Status.parse(status),
            tuple(
                _stage(stage, by_name.get(stage.get("name"), Stage("")), members)
                for stage in dig(status, "stages", default=[])
            ),
        )

    @property
    def members(self) -> list[MemberProgress]:
        return [member for stage in self.stages for member in stage.members]

    def walk(self) -> Iterator[tuple[StageProgress, GroupProgress, MemberProgress]]:
        for stage in self.stages:
            for group in stage.groups:
                for member in group.members:
                    yield stage, group, member

    def gates(self) -> Iterator[GateProgress]:
        for stage in self.stages:
            yield from stage.before
            for group in stage.groups:
                yield from group.before + group.after
            yield from stage.after


def _stage(stage: Document, planned: Stage, members: bool) -> StageProgress:
    groups = {group.name: group for group in planned.groups}
    wait = stage.get("afterStageWaitStatus")
    return StageProgress(
        **_shared(stage, planned),
        groups=tuple(
            GroupProgress(
                **_shared(group, groups.get(group.get("name"), Group(""))),
                members=tuple(map(_member, dig(group, "members", default=[]))) if members else (),
            )
            for group in dig(stage, "groups", default=[])
        ),
        wait=timedelta(seconds=dig(wait, "waitDurationInSeconds", default=0)),
        wait_status=Status.parse(wait) if wait else None,
    )


def _shared(scope: Document, planned: Stage | Group) -> Document:
    return {
        "name": dig(scope, "name", default=""),
        "status": Status.parse(scope),
        "before": _gates(dig(scope, "beforeGates", default=[]), planned.before),
        "after": _gates(dig(scope, "afterGates", default=[]), planned.after),
        "concurrency": scope.get("maxConcurrency"),
        "allowed_failures": scope.get("maxAllowedFailures"),
        "failure_count": scope.get("failureCount"),
    }


def _gates(gates: list[Document], planned: tuple[Gate, ...]) -> tuple[GateProgress, ...]:
    # The status omits a gate's type, so it is taken from the same place in the strategy.
    return tuple(
        GateProgress(
            planned[index] if index < len(planned) else Gate.parse(gate),
            Status.parse(gate),
            dig(gate, "gateId", default="").lower(),
        )
        for index, gate in enumerate(gates)
    )


def _member(member: Document) -> MemberProgress:
    return MemberProgress(
        member.get("name") or "",
        (member.get("clusterResourceId") or "").lower(),
        Status.parse(member),
        member.get("message") or "",
    )
