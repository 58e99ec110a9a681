"""Votes, rejections and overrides, on gates and on every other request for approval."""

from dataclasses import dataclass

from django.utils import timezone

from apps.approvals.models import Ballot
from apps.campaigns.models import Campaign
from apps.operations.models import Operation
from apps.runs.models import Gate
from tests.authorization.actions.registry import OPERATORS, action
from tests.authorization.actions.runs import UNDER_WAY, get_runs
from tests.authorization.estate import ADMIN, ROLES
from tests.authorization.oracle.history import Vote, get_name

APPROVERS = ["ann", "ben"]
VOTERS = APPROVERS * 2 + list(ROLES)


@dataclass(frozen=True)
class Approval:
    path: str
    # The fields of a Vote that name its subject. A bulk change has one entry for each operation.
    subjects: list[dict]
    approval_id: int | None = None


def get_approvals(*, gates=True, others=True):
    """Return the open requests for approval, by a label that a replay finds again."""
    run_labels = {run.key: label for label, run in get_runs().items()}
    approvals = {}
    open_gates = Gate.objects.filter(state="Pending", decision="", run__state__in=UNDER_WAY)
    for pk, key, run in open_gates.values_list("pk", "key", "run__key") if gates else ():
        label = f"gate of {run_labels.get(run)}"
        approvals[label] = Approval(f"gates/{pk}", [{"subject": key, "run": run}])
    requests = Ballot.objects.filter(state="open").exclude(kind="gate").order_by("pk")
    for request in requests if others else ():
        if request.kind == "campaign":
            name = Campaign.objects.get(pk=request.subject).name
            label, subjects = f"{name} on {get_name(request.key)}", [{"subject": name}]
        else:
            operations = _list_operations(request)
            key = operations[0].key
            label = f"{operations[0].kind} of {run_labels.get(key, get_name(key))}"
            subjects = [
                {
                    "subject": operation.key,
                    "operation_kind": operation.kind,
                    "requested_at": operation.created_at,
                }
                for operation in operations
            ]
        approvals.setdefault(label, Approval(f"approvals/{request.pk}", subjects, request.pk))
    return approvals


def send_vote(session, approval, user, *, is_override=False):
    verb = "override" if is_override else "approve"
    if response := session.send(user, "post", f"{approval.path}/{verb}/", comment="Reviewed."):
        approval_id = approval.approval_id or response["approval"]["id"]
        session.history.votes += [
            Vote(timezone.now(), user, approval_id, is_override=is_override, **subject)
            for subject in approval.subjects
        ]
    return response


def send_quorum(session, approval):
    for user in APPROVERS:
        send_vote(session, approval, user)


@action("*", weight=6)
def approve_with_quorum(session, choose):
    """Prefer the newest request. The workers may run between the two votes."""
    approvals = get_approvals(gates=False)
    approval = approvals[choose("approval", [*approvals, *[*approvals][-1:] * 3])]
    send_vote(session, approval, APPROVERS[0])
    if seconds := choose("seconds_between_votes", [0, 301]):
        session.installation.clock.shift(seconds)
        session.installation.run_until_idle()
    send_vote(session, approval, APPROVERS[1])


@action("*")
def approve_gate_with_quorum(session, choose):
    send_quorum(session, choose("approval", get_approvals(others=False)))


@action("gates", "restarts", "roles", "policies", "campaigns", weight=3)
def cast_vote(session, choose):
    send_vote(session, choose("approval", get_approvals()), choose("user", VOTERS))


@action("policies", "checks")
def override_approval(session, choose):
    approval, user = choose("approval", get_approvals()), choose("user", [ADMIN] * 3 + ["olga"])
    send_vote(session, approval, user, is_override=True)


@action("gates", "campaigns")
def reject_approval(session, choose):
    approval, user = choose("approval", get_approvals()), choose("user", APPROVERS)
    if session.send(user, "post", f"{approval.path}/reject/", comment="Not now."):
        subject = approval.subjects[0]
        if "run" in subject:
            session.record_request(user, "run.stop", subject["run"])
        elif "operation_kind" not in subject:
            session.record_request(user, "campaign.pause", subject["subject"])


@action("gates", "campaigns", weight=10)
def reopen_gate(session, choose):
    run_labels = {run.pk: label for label, run in get_runs().items()}
    rejected = Gate.objects.filter(decision="rejected").values_list("run", "pk")
    gate_id = choose("run", {run_labels[run]: pk for run, pk in rejected if run in run_labels})
    session.send(choose("user", APPROVERS), "post", f"gates/{gate_id}/reopen/", comment="Fixed.")


@action("runs", "roles")
def cancel_operation(session, choose):
    run_labels = {run.key: label for label, run in get_runs().items()}
    operations = {
        f"{row.kind} of {run_labels.get(row.key, row.key.split('/')[-2])}": row
        for row in Operation.objects.filter(state="pending").order_by("pk")
    }
    operation, user = choose("operation", operations), choose("user", OPERATORS)
    if session.send(user, "post", f"operations/{operation.pk}/cancel/", comment="Not needed."):
        session.record_request(
            user, "operation.cancel", operation.key, requested_at=operation.created_at
        )


def _list_operations(request):
    lookup = "pk" if request.subject.isdigit() else "batch"
    return list(Operation.objects.filter(**{lookup: request.subject}).order_by("pk"))
