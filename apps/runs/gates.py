"""Approving, rejecting and reopening gates. Each open gate has a ballot, which decides."""

from django.db import transaction
from django.utils import timezone

from apps.accounts.models import Role, User
from apps.approvals import ballots
from apps.approvals.models import Ballot
from apps.approvals.standing import Standing
from apps.audit import log
from apps.operations import services as operations
from apps.operations.models import Operation
from apps.planning.errors import Invalid, Refused
from apps.planning.progress import PENDING
from apps.runs import approval_rules, gate_checks, rules
from apps.runs.models import Gate, Run
from apps.runs.services import halt
from apps.runs.stops import StopCause

GATE = Ballot.Kind.GATE
# How many approvals of one gate may fail in Azure before an automatic policy stops retrying.
MAX_FAILED_APPROVALS = 3


@transaction.atomic
def approve(
    gate: Gate, *, actor: User, comment: str = "", ticket: str = "", digest: str = ""
) -> Gate:
    """One vote. The approval goes to Azure once every policy has enough of them."""
    ballots.vote(
        _open_ballot(gate, actor), actor=actor, comment=comment, ticket=ticket, digest=digest
    )
    return gate


@transaction.atomic
def override(gate: Gate, *, actor: User, comment: str) -> Gate:
    ballots.override(_open_ballot(gate, actor), actor=actor, comment=comment)
    return gate


@transaction.atomic
def reject(gate: Gate, *, actor: User, comment: str = "") -> Gate:
    """Azure has no rejection, so we stop the run and remember why."""
    ballots.reject(_open_ballot(gate, actor), actor=actor, comment=comment)
    return gate


@transaction.atomic
def reopen(gate: Gate, *, actor: User, comment: str) -> Gate:
    actor.require(Role.APPROVER, gate.key)
    operations.require_writable()
    gate = _locked(gate.pk)
    if not comment.strip():
        raise Invalid({"comment": "Say why the rejection no longer holds."})
    if gate.decision != Gate.Decision.REJECTED:
        raise Refused("Only a rejected gate can be reopened.")
    log.record(
        "gate.reopen",
        actor=actor,
        subject=f"Reopen {gate} of run {gate.run.name}",
        key=gate.key,
        reason=comment,
        before={"rejected_by": gate.decided_by, "comment": gate.comment},
    )
    undecide(gate.pk, "The gate was reopened.")
    return gate


def undecide(gate_id: int, why: str) -> None:
    """The votes go too, so that nothing is sent again unless people say so again."""
    _clear_decision(gate_id)
    ballots.withdraw(ballots.live(GATE, gate_id), why)


def handle_failed_approval(operation: Operation) -> None:
    """Keep the votes if only authorization or a freeze kept the approval from being sent."""
    if not operation.error:
        return
    gate = _locked(operation.payload["gate"])
    is_postponed = operation.result.get("denied") or rules.is_stopped_by_freeze(gate.run)
    if not is_postponed or operation.result.get("cancelled") or operation.sends:
        undecide(gate.pk, operation.error)
        return
    _clear_decision(gate.pk)
    for ballot in ballots.live(GATE, gate.pk):
        ballots.reopen(ballot)
    call_ballot(gate.pk)


@transaction.atomic
def call_ballot(gate_id: int) -> Ballot | None:
    """The ballot of an open gate, for the run and the policies as they are now."""
    gate = _locked(gate_id)
    if not (refusal := rules.why_not_decide(gate)):
        return _ballot(gate)
    undecided = ballots.live(GATE, gate_id).exclude(state=Ballot.State.APPROVED)
    if gate.state == PENDING and not gate.decision and rules.is_stopped_by_freeze(gate.run):
        undecided.update(state=Ballot.State.SUSPENDED)
    else:
        ballots.withdraw(undecided, refusal)
    return None


def get_approval_error(gate_id: int) -> str | None:
    """Just before the approval goes out: votes lapse, and plans and policies change."""
    standing = Standing(_ballot(_locked(gate_id)))
    if standing.passed:
        return None
    check = standing.unpassed_check
    why = f"“{check.name}”: {check.detail}" if check else f"It now stands at {standing.count}."
    return f"Not approved, because the approval no longer holds. {why}"


def _clear_decision(gate_id: int) -> None:
    Gate.objects.filter(pk=gate_id).update(decision="", decided_by="", decided_at=None, comment="")


def _ballot(gate: Gate) -> Ballot:
    run = gate.run
    for suspended in ballots.live(GATE, gate.pk).filter(state=Ballot.State.SUSPENDED):
        ballots.reopen(suspended)
    ballot = ballots.call(
        GATE,
        gate.pk,
        key=gate.fleet.key,
        policies=approval_rules.list_gate_policies(gate),
        digest=approval_rules.compute_run_digest(run),
        requesters=approval_rules.list_requesters(run),
        summary=f"{str(gate).capitalize()} of run {run.name}",
        topic=run.topic,
    )
    if gate.ballot_id != ballot.pk:
        Gate.objects.filter(pk=gate.pk).update(ballot=ballot)
        if gate.ballot_id:  # It replaces one that was closed, so the gate is waiting again.
            ballot.reopen_count = 1
            ballot.needs_votes = _count_failed_approvals(gate) >= MAX_FAILED_APPROVALS
            ballot.save(update_fields=["reopen_count", "needs_votes"])
    return ballot


def _count_failed_approvals(gate: Gate) -> int:
    sent = Operation.objects.filter(key=gate.key, kind=rules.APPROVE, sends__gt=0)
    return sent.filter(state=Operation.State.FAILED).count()


def _open_ballot(gate: Gate, actor: User) -> Ballot:
    actor.require(Role.APPROVER, gate.key)
    gate = _locked(gate.pk)
    if refusal := rules.why_not_decide(gate):
        raise Refused(refusal)
    return _ballot(gate)


def _release(ballot: Ballot, actor: User | None, comment: str) -> None:
    gate = _decide(ballot, Gate.Decision.APPROVED, comment)
    operations.submit(
        rules.APPROVE,
        gate.arm_id,
        actor=actor,
        summary=f"Approve {gate} of run {gate.run.name}",
        topic=gate.run.topic,
        payload={"run": gate.run_id, "gate": gate.pk},
        reason=comment,
        after={"approved_by": ballot.closed_by},
    )


def _refuse(ballot: Ballot, actor: User, comment: str) -> None:
    halt(
        _decide(ballot, Gate.Decision.REJECTED, comment).run,
        actor=actor,
        reason=comment,
        cause=StopCause.GATE,
    )


def _decide(ballot: Ballot, decision: Gate.Decision, comment: str) -> Gate:
    decided = {
        "decided_by": ballot.closed_by[:150],
        "decided_at": timezone.now(),
        "comment": comment,
    }
    Gate.objects.filter(pk=ballot.subject).update(decision=decision, **decided)
    return Gate.objects.get(pk=ballot.subject)


def _locked(gate_id: int) -> Gate:
    # The run's lock orders every decision against its other decisions, starts and stops.
    Run.objects.select_for_update(no_key=True, of=["self"]).only("pk").get(gates=gate_id)
    return Gate.objects.select_related("run").defer("run__document").get(pk=gate_id)


BALLOT_HANDLER = ballots.Owner(
    lambda ballot: call_ballot(int(ballot.subject)),
    _release,
    _refuse,
    lambda ballot: gate_checks.built_in(Gate.objects.get(pk=ballot.subject)),
)
