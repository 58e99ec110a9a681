"""When each action on a run or gate is allowed. Services enforce these; pages show them."""

from dataclasses import dataclass

from django.db.models import QuerySet

from apps.freezes import selectors as freezes
from apps.freezes.models import Freeze
from apps.operations import services as operations
from apps.operations.models import Operation
from apps.planning import progress as states
from apps.planning.errors import Invalid, Refused
from apps.planning.progress import Progress, Status
from apps.runs.models import CREATING, Gate, Run

CREATE, LAUNCH, START, STOP = "run.create", "run.launch", "run.start", "run.stop"
SKIP, DELETE, APPROVE = "run.skip", "run.delete", "gate.approve"
EDIT, FREEZE = "run.edit", "run.freeze"
STARTS = {LAUNCH, START}
RELEASES = STARTS | {APPROVE}

MEMBER, GROUP, STAGE, WAIT = TARGET_TYPES = ("Member", "Group", "Stage", "AfterStageWait")
GONE = "This run is not in Azure."


@dataclass(frozen=True, slots=True)
class Target:
    type: str
    name: str

    def __str__(self) -> str:
        return f"{'the wait after' if self.type == WAIT else self.type.lower()} {self.name}"


def operations_on(run: Run) -> QuerySet[Operation]:
    """Those pending on the run or its gates."""
    return operations.pending().filter(topic=run.topic)


def pending_kinds(run: Run) -> set[str]:
    return set(operations_on(run).values_list("kind", flat=True))


def why_not_start(run: Run) -> str | None:
    pending = pending_kinds(run)
    if run.gone_at or DELETE in pending:
        return GONE
    if pending & STARTS:
        return "This run is already being started."
    if EDIT in pending:
        return "This run is being edited. Look at the result, then start it."
    if run.state not in states.STARTABLE | {CREATING}:
        return f"A run that is {run.state} cannot be started."
    return held_back(run)


def held_back(run: Run) -> str | None:
    """Why nothing may move the run forward."""
    if gate := run.gates.filter(decision=Gate.Decision.REJECTED).first():
        return f"{gate.decided_by} rejected {gate}. Reopen that gate first."
    return "This run is being stopped." if STOP in pending_kinds(run) else None


def why_frozen(run: Run, among: list[Freeze] | None = None) -> str | None:
    return freezes.why_frozen(list_freeze_keys(run), among)


def list_freeze_keys(run: Run) -> set[str]:
    """Return the keys that a freeze may cover: the run's, and its unfinished clusters'."""
    members = (m for m in run.progress.members if m.status.state not in states.FINISHED)
    return {run.key, *(member.cluster_key for member in members)}


def is_stopped_by_freeze(run: Run) -> bool:
    """Return whether `run` is stopping or stopped, and only a freeze has asked for that."""
    if run.gone_at or run.state not in {states.STOPPING, states.STOPPED}:
        return False
    operations_on_run = Operation.objects.filter(topic=run.topic)
    halts = operations_on_run.filter(kind__in={FREEZE, STOP})
    finished_starts = operations_on_run.filter(kind__in=STARTS, state=Operation.State.DONE)
    latest_kind = (halts | finished_starts).order_by("-id").values_list("kind", flat=True).first()
    return latest_kind == FREEZE


def why_not_stop(run: Run) -> str | None:
    pending = pending_kinds(run)
    if run.gone_at:
        return GONE
    if STOP in pending or run.state == states.STOPPING:
        return "This run is already being stopped."
    known_idle = run.state in states.ENDED | {states.NOT_STARTED, CREATING}
    if known_idle and not pending & STARTS:
        return f"A run that is {run.state} has nothing to stop."
    return None


def why_not_skip(run: Run) -> str | None:
    if not run.in_azure:
        return GONE
    if run.state not in states.STARTABLE | states.UNDER_WAY:
        return f"Nothing can be skipped in a run that is {run.state}."
    return None


def why_not_delete(run: Run) -> str | None:
    if not run.in_azure:
        return GONE
    if run.state not in states.ENDED | {states.NOT_STARTED} or pending_kinds(run) & STARTS:
        return "A run that is moving cannot be deleted. Stop it first."
    return "This run is already being deleted." if DELETE in pending_kinds(run) else None


def why_not_catch_up(run: Run) -> str | None:
    if run.state not in states.ENDED:
        return "A catch-up run is for a run that has ended."
    if not run.reviewed.behind:
        return "No member of this run is known to be short of its target."
    return held_back(run)


def why_not_decide(gate: Gate) -> str | None:
    if gate.decision:
        return f"{gate.decided_by} already {gate.decision} this gate."
    if gate.state != states.PENDING:
        return f"This gate is already {gate.state}."
    if gate.gone_at or gate.run.gone_at:
        return GONE
    if gate.run.state not in states.UNDER_WAY:
        return f"This gate's run is {gate.run.state}, so there is nothing to release."
    return None


def status_of(progress: Progress, target: Target) -> Status | None:
    if target.type == MEMBER:
        found = {member.name: member.status for member in progress.members}
    elif target.type == GROUP:
        found = {group.name: group.status for stage in progress.stages for group in stage.groups}
    elif target.type == STAGE:
        found = {stage.name: stage.status for stage in progress.stages}
    else:
        found = {stage.name: stage.wait_status for stage in progress.stages if stage.wait_status}
    return found.get(target.name)


def wait_skipped(stage: states.StageProgress) -> bool:
    return bool(stage.wait_status and stage.wait_status.state == states.SKIPPED)


def skippable(target_type: str, status: Status) -> bool:
    """Azure cannot abandon an upgrade under way, but it can cut a wait short."""
    busy = status.state in {states.RUNNING, states.STOPPING} and target_type != WAIT
    return status.state not in states.FINISHED and not busy


def check_skippable(progress: Progress, target: Target) -> None:
    status = status_of(progress, target)
    if status is None:
        raise Invalid({"targets": f"This run does not have {target}."})
    if not skippable(target.type, status):
        raise Refused(f"Cannot skip {target}: it is {status.state}.")
