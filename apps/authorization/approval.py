"""The approval request of an operation that a policy holds."""

from datetime import datetime

from apps.accounts.models import User
from apps.approvals import ballots
from apps.approvals.ballots import list_held_operations
from apps.approvals.models import Ballot
from apps.approvals.standing import NO_BLOCKER, VERIFIED, Standing
from apps.authorization.requirements import (
    ApprovalRequirement,
    describe_requirements,
    list_requirements,
)
from apps.campaigns.approval import list_approved_policy_ids
from apps.campaigns.models import Campaign
from apps.operations import registry
from apps.operations import services as operations
from apps.operations.effects import AffectedClusters
from apps.operations.models import Operation
from apps.planning.digests import compute_digest
from apps.planning.health import Result
from apps.runs import approval_rules, gate_checks
from apps.runs.models import Run

KIND = Ballot.Kind.OPERATION


def request_approval(
    operation: Operation, affected: AffectedClusters, campaign: Campaign | None
) -> str | None:
    """Open or update the request. Return why `operation` must wait, or None if it need not."""
    preapproved_ids = list_approved_policy_ids(campaign, affected.scope_key) if campaign else set()
    requirements = [
        requirement
        for requirement in list_requirements(affected)
        if requirement.policy.pk not in preapproved_ids or requirement.check_names
    ]
    if not requirements:
        if not operation.batch:
            open_ballots = ballots.live(KIND, operation.pk).filter(state=Ballot.State.OPEN)
            ballots.withdraw(open_ballots, "It no longer needs approval.")
        return None

    run = Run.objects.get(pk=affected.run_id) if affected.run_id else None
    requesters = {operation.actor_name, *(campaign.requesters if campaign else ())}
    explanation = describe_requirements(requirements)
    if operation.reason:
        explanation += f" Reason given by {operation.actor_name}: “{operation.reason}”"
    ballot = ballots.call(
        KIND,
        operation.batch or operation.pk,
        key=affected.scope_key,
        policies=[requirement.policy for requirement in requirements],
        adding=bool(operation.batch),
        digest=_compute_request_digest(operation, requirements, run),
        requesters=requesters | (approval_rules.list_requesters(run) if run else set()),
        summary=_summarize_request(operation),
        why=explanation,
        topic="" if operation.batch else operation.topic,
        check_names=[name for requirement in requirements for name in requirement.check_names],
        preapproved_policy_ids=preapproved_ids,
    )
    standing = Standing(ballot)
    if standing.passed:
        ballots.settle(ballot)
        return None
    if ballot.state == Ballot.State.APPROVED:  # Its votes or check results have expired since.
        ballots.reopen(ballot)
    if standing.has_quorum and (check := standing.unpassed_check):
        return f"Waiting for the health check “{check.name}”. {check.detail} {explanation}"
    return f"Waiting for approval. {explanation}" if operation.batch else standing.waiting_message


def _compute_request_digest(
    operation: Operation, requirements: list[ApprovalRequirement], run: Run | None
) -> str:
    if operation.batch:  # One request covers all rows, and each row's payload names its cluster.
        return compute_digest({"batch": str(operation.batch)})
    clusters = {
        (cluster.key, cluster.effect, cluster.has_gate_ahead)
        for requirement in requirements
        for cluster in requirement.clusters
    }
    return compute_digest(
        {
            "operation": operation.pk,
            "clusters": [
                {"key": key, "effect": effect, "has_gate_ahead": has_gate_ahead}
                for key, effect, has_gate_ahead in sorted(clusters)
            ],
            "run": approval_rules.compute_run_digest(run) if run else None,
        }
    )


def _summarize_request(operation: Operation) -> str:
    size = Operation.objects.filter(batch=operation.batch).count() if operation.batch else 1
    return f"{size} changes by {operation.actor_name}" if size > 1 else operation.summary


def _get_pending_operation(ballot: Ballot) -> Operation | None:
    return list_held_operations(ballot).filter(state=Operation.State.PENDING).first()


def _refresh_ballot(ballot: Ballot) -> None:
    if operation := _get_pending_operation(ballot):
        registry.kinds[operation.kind].lock_subject(operation)
    else:
        rows = Ballot.objects.filter(pk=ballot.pk, state=Ballot.State.OPEN)
        ballots.withdraw(
            rows.select_for_update(no_key=True), "What it was for is no longer pending."
        )


def _cancel_rejected(ballot: Ballot, actor: User, comment: str) -> None:
    reason = f"Rejected by {actor}. {comment}".strip()
    operations.cancel_unsent(list_held_operations(ballot), why=reason)


def _get_affected_run(ballot: Ballot) -> tuple[Run, AffectedClusters] | None:
    operation = _get_pending_operation(ballot)
    affected = registry.get_affected_clusters(operation) if operation else None
    return (Run.objects.get(pk=affected.run_id), affected) if affected and affected.run_id else None


def _run_built_in_checks(ballot: Ballot) -> dict[str, Result]:
    if not {VERIFIED, NO_BLOCKER} & set(ballot.check_names):
        return {}
    if not (subject := _get_affected_run(ballot)):
        return {}
    run, affected = subject
    stage_names = {
        cluster.stage
        for requirement in list_requirements(affected)
        for cluster in requirement.clusters
        if VERIFIED in requirement.check_names and not cluster.has_gate_ahead
    }
    return gate_checks.run_checks_without_gate(run, stage_names, since=ballot.created_at)


def _get_observation_start(ballot: Ballot) -> datetime | None:
    """A Prometheus check must observe its whole period after the run's last upgrade."""
    if not (subject := _get_affected_run(ballot)):
        return None
    run, _ = subject
    return approval_rules.get_last_upgrade_time(run)


BALLOT_HANDLER = ballots.Owner(
    revisit=_refresh_ballot,
    release=lambda ballot, actor, comment: operations.wake_held(list_held_operations(ballot)),
    refuse=_cancel_rejected,
    built_in_checks=_run_built_in_checks,
    get_observation_start=_get_observation_start,
)
