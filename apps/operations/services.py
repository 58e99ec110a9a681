from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.accounts.models import Role, User, missing
from apps.audit import log
from apps.jobs.locking import lock_in_order, reschedule
from apps.operations import registry, runner, tasks
from apps.operations.models import Operation
from apps.operations.registry import Verdict
from apps.planning.documents import Document
from apps.planning.errors import Refused
from apps.planning.ids import ResourceId


def submit(
    kind: str,
    resource: ResourceId,
    *,
    actor: User | None,
    summary: str,
    payload: Document | None = None,
    topic: str = "",
    variant: str = "",
    batch: UUID | None = None,
    reason: str = "",
    before: Any = None,
    after: Any = None,
) -> Operation:
    """Record the intent and its audit entry. A worker sends it once the caller commits."""
    require_writable()
    operation = Operation(
        kind=kind,
        resource_id=resource.text,
        key=resource.key,
        topic=topic,
        variant=variant,
        summary=summary,
        reason=reason,
        payload=payload or {},
        lane=registry.kinds[kind].lane,
        batch=batch,
        actor=actor,
        actor_name=str(actor or log.SYSTEM),
    )
    # A freeze refuses a new request. Only what is already pending waits for its end.
    if (decision := registry.authorize(operation, is_sending=False)).verdict != Verdict.ALLOW:
        raise Refused(decision.reason)
    try:
        with transaction.atomic():
            operation.save()
            log.record(
                kind,
                actor=actor,
                subject=summary,
                key=resource.key,
                reason=reason,
                before=before,
                after=after,
            )
    except IntegrityError:
        raise Refused(
            f"An identical {kind} operation is already pending for {resource.name}."
        ) from None
    if not batch:  # The sweep starts a batch, so that hundreds of rows wake the workers once.
        transaction.on_commit(tasks.dispatch, robust=True)
    return operation


def require_writable() -> None:
    if settings.READ_ONLY:
        raise Refused("This fleetweb is read-only. Start it without --read-only to make changes.")


def pending() -> QuerySet[Operation]:
    return Operation.objects.filter(state=Operation.State.PENDING)


def wake_held(operations: QuerySet[Operation]) -> None:
    """Have held operations authorized again now, because what they wait for has changed."""
    now = timezone.now()
    sleeping = operations.filter(held=True, lease=None, held_until__gt=now)
    if sleeping.exists():
        reschedule(sleeping, held_until=now)
        transaction.on_commit(tasks.dispatch, robust=True)


def is_unsent(operation: Operation) -> bool:
    """Return whether `operation` has a write left to send and none in flight."""
    remaining_steps = registry.kinds[operation.kind].steps[operation.step :]
    has_write_left = any(step.writes for step in remaining_steps)
    return operation.is_pending and not operation.sent_at and has_write_left


def get_cancel_error(operation: Operation) -> str | None:
    if not operation.is_pending:
        return f"Operation {operation.pk} cannot be cancelled: its state is {operation.state}."
    if not is_unsent(operation):
        return f"Operation {operation.pk} cannot be cancelled: it has been sent to Azure."
    if operation.lane == Operation.Lane.STOP and operation.actor_name == log.SYSTEM:
        return (
            f"Operation {operation.pk} cannot be cancelled: it enforces a freeze or "
            "Stop everything."
        )
    return None


def require_cancel_role(user: User, operation: Operation) -> None:
    if not registry.kinds[operation.kind].has_role(user, Role.OPERATOR, operation):
        raise missing(Role.OPERATOR)


@transaction.atomic
def cancel_operation(operation: Operation, *, actor: User, comment: str = "") -> Operation:
    require_cancel_role(actor, operation)
    require_writable()
    registry.kinds[operation.kind].lock_subject(operation)
    rows = Operation.objects.filter(pk=operation.pk)
    if error := get_cancel_error(lock_in_order(rows).get()):
        raise Refused(error)
    log.record(
        "operation.cancel",
        actor=actor,
        subject=operation.summary,
        key=operation.key,
        reason=comment,
    )
    cancel_unsent(rows, why=f"Cancelled by {actor}. {comment}".strip())
    return rows.get()


@transaction.atomic
def cancel_unsent(operations: QuerySet[Operation], *, why: str) -> None:
    """A worker that holds one of them loses its lease, and so cannot send."""
    unsent = operations.filter(state=Operation.State.PENDING, sent_at=None)
    for operation in unsent.order_by("pk"):
        registry.kinds[operation.kind].lock_subject(operation)
    for operation in filter(is_unsent, lock_in_order(unsent)):
        Operation.objects.filter(pk=operation.pk).update(lease=None)
        operation.result = {**operation.result, "cancelled": True}
        runner.finish(operation, error=runner.describe_failure(operation, why))
