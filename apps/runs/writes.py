"""The steps that carry out each action on a run, each checked against a new read of Azure."""

from dataclasses import asdict

from apps.gateway.azure import Write
from apps.gateway.errors import Changed, Rejected
from apps.mirror import readings
from apps.operations import steps
from apps.operations.models import Operation
from apps.operations.registry import NotYet
from apps.planning import progress as states
from apps.planning.documents import Document, dig
from apps.planning.errors import Refused
from apps.planning.plan import Plan
from apps.runs import refresh, rules
from apps.runs.models import NOT_CREATED, Run
from apps.runs.rules import Target
from apps.runs.start_check import check_readiness

OVERTAKEN = "Azure accepted this, and then someone deleted or replaced the run there."


class RunStep(steps.ResourceStep):
    def read(self) -> Document | None:
        return refresh.run(self.stored().arm_id)

    def stored(self) -> Run:
        return Run.objects.get(pk=self.payload["run"])

    def fresh(self) -> Run | None:
        """The run as Azure has it now. None if it was deleted, even if another took its name."""
        self.read()
        run = self.stored()
        return run if run.in_azure else None

    def existing(self) -> Run:
        if run := self.fresh():
            return run
        raise Refused(OVERTAKEN if self.operation.accepted else rules.GONE)

    def written_to(self) -> Run:
        """The run that the write went to. A namesake of one that had not started gets its row."""
        run = self.existing()
        if steps.born(run.document) != self.operation.seen["born"]:
            raise Refused(OVERTAKEN if self.operation.accepted else steps.REPLACED)
        return run

    def starts_over_after(self, error: Rejected) -> bool:
        return isinstance(error, Changed)


class CreateRun(steps.Create, RunStep):
    def prepare(self) -> Write | None:
        if self.stored().gone_at:
            raise Refused("Someone deleted the run in Azure, so it was not created again.")
        return super().prepare()

    def starts_over_after(self, error: Rejected) -> bool:
        return False


class Skip(RunStep):
    def targets(self, run: Run) -> list[Target]:
        return [Target(**target) for target in self.payload["targets"]]

    def prepare(self) -> Write | None:
        run = self.existing()
        if not (remaining := self._remaining(run)):
            return None
        # Until it starts, only people change a run, and an edit undoes its skips.
        idle = run.state == states.NOT_STARTED
        if self.operation.unanswered and idle and run.etag != self.operation.seen["etag"]:
            raise Refused(steps.REPLACED)
        self.operation.seen = {"born": steps.born(run.document), "etag": run.etag}
        return Write("skip", self.resource, {"targets": [asdict(each) for each in remaining]})

    def took_effect(self) -> bool:
        return not self._remaining(self.written_to())

    def _remaining(self, run: Run) -> list[Target]:
        statuses = {target: rules.status_of(run.progress, target) for target in self.targets(run)}
        return [
            target
            for target, status in statuses.items()
            if status and status.state != states.SKIPPED
            # A group or stage that had done some of its work ends as Completed.
            if not (self.operation.accepted and status.state == states.COMPLETED)
        ]


class SkipExcluded(Skip):
    def prepare(self) -> Write | None:
        return super().prepare() if self.targets(self.stored()) else None

    def targets(self, run: Run) -> list[Target]:
        return [Target(rules.MEMBER, name) for name in run.excluded]


class CheckPlan(RunStep):
    def prepare(self) -> Write | None:
        self.confirmed_run()
        return None

    def took_effect(self) -> bool:
        return True

    def confirmed_run(self) -> Run:
        run = self.existing()
        if differences := list(Plan(**self.payload["plan"]).differences(run.properties)):
            readings.request(readings.Kind.MEMBERS, [self.resource.parent.key])
            raise Refused(
                f"Not started, because the run in Azure is not what was confirmed: "
                f"{'; '.join(differences)}. Check it, then start or delete it."
            )
        return run


class Start(CheckPlan):
    def prepare(self) -> Write | None:
        run = self.confirmed_run()
        if run.state not in states.STARTABLE:
            raise Refused(f"Not started by fleetweb: the run is already {run.state} in Azure.")
        check_readiness(run, self.operation)
        self.operation.seen = {
            "born": steps.born(run.document),
            "state": run.state,
            "last_work": _last_work(run),
        }
        # With the version that we checked, a second try cannot start it twice.
        return Write("start", self.resource, etag=run.etag)

    def took_effect(self) -> bool:
        run, seen = self.written_to(), self.operation.seen
        # A restart may have failed again by the time we look, leaving only newer times.
        return bool(run.state != seen["state"] or _last_work(run) > seen["last_work"])


class Stop(RunStep):
    def prepare(self) -> Write | None:
        run = self.fresh()
        if run and not _halted(run):
            return Write("stop", self.resource)
        if rules.pending_kinds(self.stored()) & rules.STARTS:
            raise NotYet(1, "Waiting to see whether a start that went out took effect.")
        return None

    def took_effect(self) -> bool:
        run = self.fresh()
        return run is None or _halted(run)

    def starts_over_after(self, error: Rejected) -> bool:
        return error.status in {404, 409}  # It may have ended a moment ago.


class DeleteRun(RunStep):
    def prepare(self) -> Write | None:
        if not (run := self.fresh()):
            return None
        if self._is_newer(run):
            raise Refused(steps.REPLACED)
        if run.state not in states.ENDED | {states.NOT_STARTED}:
            raise Refused(f"Not deleted: the run is {run.state} in Azure. Stop it first.")
        return Write("delete", self.resource, etag=run.etag)

    def took_effect(self) -> bool:
        run = self.fresh()
        return run is None or (self.operation.accepted and self._is_newer(run))

    def _is_newer(self, run: Run) -> bool:
        return bool(run.created_at and run.created_at > self.operation.created_at)


class Approve(RunStep):
    def prepare(self) -> Write | None:
        run, gate = self.existing(), refresh.gate(self.resource)
        state = dig(gate, "properties", "state", default="gone")
        if gate is None or state != states.PENDING:
            raise Refused(f"Not approved by fleetweb: the gate is already {state} in Azure.")
        if rules.is_stopped_by_freeze(run):
            raise Refused(
                "Not approved yet, because a freeze stopped the run. The votes are kept, and the "
                "approval is sent again when the run resumes."
            )
        if run.state not in states.UNDER_WAY:
            raise Refused(f"Not approved: the run is {run.state} in Azure.")
        body = {"properties": {"state": states.COMPLETED}}
        return Write("patch", self.resource, body, etag=gate.get("eTag", ""))

    def took_effect(self) -> bool:
        gate = refresh.gate(self.resource)
        self.existing()
        return bool(dig(gate, "properties", "state") == states.COMPLETED)


def _halted(run: Run) -> bool:
    return run.state in states.ENDED | {states.NOT_STARTED, states.STOPPING}


def _last_work(run: Run) -> float:
    worked = (each.status for each in run.progress.members if each.status.state != states.SKIPPED)
    times = [run.ended_at, *(each.completed_at or each.started_at for each in worked)]
    return max((at.timestamp() for at in times if at), default=0)


def lock_run(operation: Operation) -> None:
    """The lock orders the operation against the run's votes, starts, skips and stops."""
    Run.objects.select_for_update(no_key=True).only("pk").get(pk=operation.payload["run"])


def get_stop_conflict(operation: Operation) -> str | None:
    return rules.held_back(Run.objects.only("pk").get(pk=operation.payload["run"]))


def clean_up_failed_creation(operation: Operation) -> None:
    if operation.error and operation.step == 0:
        run = Run.objects.filter(pk=operation.payload["run"])
        run.filter(changed_at=None).update(state=NOT_CREATED)
        refresh.retire(run.filter(changed_at=None))
        # If it is in Azure, someone else made it.
        run.present().update(requested_by="", excluded=[], not_due=[])
