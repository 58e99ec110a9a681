"""Taking an operation as far as it can go now, without ever sending a write blindly."""

import logging
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apps.audit import log
from apps.gateway import azure
from apps.gateway.errors import NotFound, Rejected, Unavailable, Unclear
from apps.jobs.models import LeaseLost
from apps.operations import registry
from apps.operations.models import Operation
from apps.operations.registry import Decision, NotYet, Step, Verdict
from apps.planning.errors import Refused

logger = logging.getLogger(__name__)

# Azure shows the old state for some seconds after a write.
SETTLING = timedelta(seconds=30)
PATIENCE = timedelta(minutes=5)
MAX_SENDS = 5
MAX_EXCEPTIONS = 5
EXCEPTION_RETRY_SECONDS = 30
IN_DOUBT = "An earlier try got no clear answer, so check in Azure whether it took effect."


class AuthorizationWaitError(NotYet):
    def __init__(self, decision: Decision) -> None:
        super().__init__(decision.retry_seconds, decision.reason)
        self.waiting_for = decision.waiting_for


def finish(operation: Operation, *, error: str = "") -> None:
    _store_result(operation, error)
    registry.kinds[operation.kind].on_finish(operation)


def advance(operation: Operation) -> None:
    if not operation.is_pending:
        return
    try:
        _run_steps(operation)
    except LeaseLost:
        raise
    except Exception as exception:
        logger.exception("Operation %s raised an unexpected exception.", operation.pk)
        _retry_or_fail(operation, exception)


def describe_failure(operation: Operation, reason: object) -> str:
    """Return `reason`, with a warning if an earlier attempt may have reached Azure."""
    is_in_doubt = operation.unanswered and not operation.accepted
    return f"{reason} {IN_DOUBT}" if is_in_doubt else str(reason)


def _run_steps(operation: Operation) -> None:
    error = ""
    try:
        for step in registry.kinds[operation.kind].steps[operation.step :]:
            _perform(step(operation))
            operation.hold(
                step=operation.step + 1, sends=0, sent_at=None, unanswered=False, accepted=False
            )
    except (Refused, Rejected) as failure:
        error = describe_failure(operation, failure)
    except AuthorizationWaitError as wait:
        return _postpone(operation, wait.seconds, wait.why, wait.waiting_for)
    except NotYet as wait:
        return _postpone(operation, wait.seconds, wait.why)
    except Unavailable as obstacle:
        return _postpone(operation, obstacle.retry_after, str(obstacle))
    except Unclear as obstacle:
        return _postpone(operation, 3, str(obstacle))
    with transaction.atomic():
        registry.kinds[operation.kind].lock_subject(operation)
        operation.hold()
        finish(operation, error=error)
        operation.release()
    return None


def _retry_or_fail(operation: Operation, exception: Exception) -> None:
    """A bug must not retry for ever, because a pending operation blocks its resource."""
    operation.hold()
    operation.refresh_from_db()  # The instance may still show changes that were rolled back.
    attempt = operation.exception_count + 1
    name = type(exception).__name__
    if attempt < MAX_EXCEPTIONS:
        operation.release(
            not_before=timezone.now() + timedelta(seconds=EXCEPTION_RETRY_SECONDS),
            error=f"Attempt {attempt} of {MAX_EXCEPTIONS} raised an unexpected {name}. "
            "The worker's log has the details.",
            exception_count=attempt,
        )
        return
    error = f"Failed after {attempt} attempts raised an unexpected {name}. See the worker's log."
    if operation.sent_at or operation.unanswered or operation.step:
        error += " A write may have reached Azure, so check the resource there."
    with transaction.atomic():
        operation.release()
        _store_result(operation, error)
        try:
            with transaction.atomic():
                registry.kinds[operation.kind].on_finish(operation)
        except Exception:  # The callback may be what kept failing.
            logger.exception("The on_finish callback of operation %s failed.", operation.pk)


def _store_result(operation: Operation, error: str) -> None:
    operation.state = Operation.State.FAILED if error else Operation.State.DONE
    operation.error, operation.finished_at = error, timezone.now()
    operation.poll_url, operation.held, operation.waiting_for = "", False, ""
    operation.save(
        update_fields=["state", "held", "waiting_for", "error", "finished_at", "poll_url", "result"]
    )
    log.record(
        f"{operation.kind}.{operation.state}",
        actor=operation.actor_name,
        subject=operation.summary,
        key=operation.key,
        reason=error,
    )


def _perform(step: Step) -> None:
    operation = step.operation
    if not operation.accepted:
        if operation.sent_at and not operation.unanswered:
            operation.hold(unanswered=True)
        if _arrived_unanswered(step):
            return
        if operation.sent_at and timezone.now() < operation.sent_at + SETTLING:
            raise NotYet(2, "Azure's answer was unclear. Checking whether it acted.")
        if operation.sent_at:
            operation.hold(sent_at=None)
        if operation.sends >= MAX_SENDS:
            raise Refused(f"Azure shows no sign of acting after {MAX_SENDS} tries.")
        if not _send(step):
            return
    _confirm(step)


def _send(step: Step) -> bool:
    """Returns whether Azure accepted a write, and False if none was needed."""
    operation = step.operation
    if step.writes:  # Before reading Azure, so that a freeze or a pause postpones the checks too.
        _enforce_decision(operation, registry.authorize(operation, is_sending=False))
    if (write := _prepare(step)) is None:
        return False
    with transaction.atomic():
        registry.kinds[operation.kind].lock_subject(operation)
        decision = registry.authorize(operation, is_sending=True)
        if decision.verdict == Verdict.ALLOW:
            _mark_sending(operation)
    _enforce_decision(operation, decision)
    try:
        reply = azure.send(write)
    except Unclear:
        operation.hold(sent_at=timezone.now())
        raise
    except Unavailable:
        operation.hold(sent_at=None, sends=operation.sends - 1)
        raise
    except Rejected as error:
        if _arrived_unanswered(step):  # An earlier try arrived late.
            return False
        if not step.starts_over_after(error) or operation.sends >= MAX_SENDS:
            raise
        operation.hold(sent_at=None)
        raise NotYet from error
    step.answered(reply)
    operation.hold(accepted=True, poll_url=reply.poll_url, result=operation.result, error="")
    if reply.poll_url:
        raise NotYet(reply.poll_after)
    return True


def _enforce_decision(operation: Operation, decision: Decision) -> None:
    if decision.verdict == Verdict.WAIT:
        raise AuthorizationWaitError(decision)
    if decision.verdict == Verdict.DENY:
        operation.result = {**operation.result, "denied": True}
        raise Refused(decision.reason)


def _mark_sending(operation: Operation) -> None:
    """After this commits, a crash means that the write may have been sent."""
    # A held operation can wake while a later one is in flight. Neither may be authorized on a
    # state that the other is about to change.
    in_flight = Operation.objects.filter(
        key=operation.key, state=Operation.State.PENDING, sent_at__isnull=False
    )
    if operation.lane != Operation.Lane.STOP and in_flight.exclude(pk=operation.pk).exists():
        raise NotYet(1, "Waiting for another change to this resource to finish.")
    operation.hold(
        sent_at=timezone.now(),
        sends=operation.sends + 1,
        seen=operation.seen,
        held=False,
        waiting_for="",
    )


def _prepare(step: Step) -> azure.Write | None:
    """Azure checks a write's version, but nothing checks a decision not to write. One reply may
    be stale, so that decision takes two."""
    with suppress(Refused):
        if write := step.prepare():
            return write
    return None if _arrived_unanswered(step) else step.prepare()


def _arrived_unanswered(step: Step) -> bool:
    """Reads twice, because a stale reply can look like the write's effect."""
    return step.operation.unanswered and _took_effect(step) and _took_effect(step)


def _confirm(step: Step) -> None:
    """Azure accepted the write, so it is never sent again."""
    operation = step.operation
    if operation.poll_url:
        try:
            reply = azure.poll(operation.poll_url)
        except NotFound:  # Azure forgets old operations. The resource itself still tells.
            operation.hold(poll_url="", accepted=False, sends=MAX_SENDS)
            raise NotYet from None
        except Rejected as error:
            if error.status:  # Azure refused the question, which says nothing about the write.
                raise NotYet(15, f"Sent, but fleetweb cannot check the result. {error}") from error
            _took_effect(step)  # Store the state that the failure left.
            raise
        if reply.poll_url:
            raise NotYet(reply.poll_after)
        step.answered(reply)
        operation.hold(poll_url="", sent_at=timezone.now(), result=operation.result)
    if _took_effect(step):
        return
    if operation.sent_at and timezone.now() > operation.sent_at + PATIENCE:
        raise Refused("Azure accepted this, but does not show it. Check it in the Azure portal.")
    raise NotYet


def _took_effect(step: Step) -> bool:
    try:
        return step.took_effect()
    except Rejected as error:
        # Being unable to look is not a failure of the write.
        raise NotYet(15, f"Sent, but fleetweb cannot check the result. {error}") from error


def _postpone(operation: Operation, seconds: float, reason: str, waiting_for: str = "") -> None:
    # `held` stays set until the write is sent, so that a retry does not block later operations.
    held_fields = {"held": True, "waiting_for": waiting_for} if waiting_for else {}
    operation.release(
        not_before=timezone.now() + timedelta(seconds=seconds),
        error=reason,
        exception_count=0,
        **held_fields,
    )
