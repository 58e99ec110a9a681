"""Authorizing an operation: when it is requested, and again immediately before each send."""

from django.db import transaction
from django.utils import timezone

from apps.approvals import protection
from apps.audit import log
from apps.authorization import approval
from apps.campaigns.launches import get_launching_campaign
from apps.campaigns.models import Campaign, State
from apps.fleets.writes import get_fleet_deletion_conflict
from apps.freezes import selectors as freezes
from apps.operations import registry
from apps.operations.effects import AffectedClusters, Effect
from apps.operations.models import Operation
from apps.operations.registry import Decision, Verdict
from apps.runs import gates

# A vote, a resumed campaign or a changed freeze wakes the operation sooner.
RETRY_SECONDS = 300
ALLOW = Decision(Verdict.ALLOW)


@transaction.atomic
def authorize_operation(operation: Operation, *, is_sending: bool) -> Decision:
    """Return whether `operation` is allowed, must wait or is denied, with the reason.

    Approval can only make an operation wait, and is judged on a fresh read of Azure, so it is
    evaluated only if `is_sending`.
    """
    if operation.lane == Operation.Lane.STOP:
        return ALLOW
    kind = registry.kinds[operation.kind]
    kind.lock_subject(operation)
    campaign = get_launching_campaign(operation)
    if error := _get_denial_reason(operation, kind, campaign):
        return Decision(Verdict.DENY, error)
    if campaign and campaign.state == State.PAUSED:
        reason = f"Waiting until the campaign {campaign.name} is resumed."
        return Decision(Verdict.WAIT, reason, Operation.WaitingFor.CAMPAIGN, RETRY_SECONDS)
    if operation.batch and not operation.pk:
        return ALLOW  # A bulk request is accepted whole, and each row that is frozen then waits.
    affected = kind.get_affected_clusters(operation)
    if decision := _check_freezes(operation, affected):
        return decision
    return _check_policies(operation, affected, campaign) if is_sending else ALLOW


def _get_denial_reason(
    operation: Operation, kind: registry.OperationKind, campaign: Campaign | None
) -> str | None:
    if campaign and campaign.state == State.CANCELLED:
        return f"Not sent, because the campaign {campaign.name} was cancelled."
    checks = (_get_role_error, get_fleet_deletion_conflict, *kind.conflict_checks)
    return next(filter(None, (check(operation) for check in checks)), None)


def _get_role_error(operation: Operation) -> str | None:
    if operation.actor_id is None and operation.actor_name == log.SYSTEM:
        return None
    if operation.pk:  # The user may have been changed since the instance was cached.
        operation.refresh_from_db(fields=["actor"])
    user, kind = operation.actor, registry.kinds[operation.kind]
    if user and kind.has_role(user, kind.required_role, operation):
        return None
    return f"Not sent, because {operation.actor_name} no longer has the {kind.required_role} role."


def _check_freezes(operation: Operation, affected: AffectedClusters) -> Decision | None:
    if not affected.scope_key or not (active_freezes := freezes.in_force()):
        return None
    # A window that no moving run is waiting for can be changed, for example to block more dates.
    clusters = [cluster for cluster in affected.clusters if cluster.effect != Effect.CHANGE_WINDOW]
    if not clusters and not affected.is_trigger:
        return None
    keys = {key for cluster in clusters for key in cluster.keys}
    if not (blocking := freezes.get_blocking_freeze({affected.scope_key, *keys}, active_freezes)):
        return None
    freeze, occurrence = blocking
    advice = "This is sent when the freeze ends." if operation.pk else freezes.ADVICE
    return Decision(
        Verdict.WAIT,
        f"{freezes.describe(freeze, occurrence)} {advice}",
        Operation.WaitingFor.FREEZE,
        min(RETRY_SECONDS, (occurrence.end - timezone.now()).total_seconds()),
    )


def _check_policies(
    operation: Operation, affected: AffectedClusters, campaign: Campaign | None
) -> Decision:
    if affected.gate_id:
        error = gates.get_approval_error(affected.gate_id)
        return Decision(Verdict.DENY, error) if error else ALLOW
    # Before the write, so that a cluster stays protected when the write moves it.
    protection.extend_for_resource(affected.scope_key or operation.key)
    if reason := approval.request_approval(operation, affected, campaign):
        return Decision(Verdict.WAIT, reason, Operation.WaitingFor.APPROVAL, RETRY_SECONDS)
    return ALLOW
