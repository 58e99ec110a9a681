"""One try at a delivery, and when to make the next."""

import logging
from datetime import timedelta

from django.utils import timezone

from apps.notifications import chat, webhooks
from apps.notifications.models import Delivery, Destination, Kind
from apps.outbound.errors import OutboundError

logger = logging.getLogger(__name__)

PATIENCE = timedelta(hours=24)
SHORTEST_WAIT = timedelta(seconds=5)


def attempt(delivery: Delivery) -> None:
    """Marked done only after the answer, so a crash may repeat a message but never loses one."""
    if delivery.state != Delivery.State.PENDING:
        return delivery.release()
    is_webhook, error = delivery.destination.type == Destination.Type.WEBHOOK, ""
    try:
        (webhooks.send if is_webhook else chat.send)(delivery)
    except OutboundError as failure:
        error = str(failure)
    except Exception as failure:
        # Its message and traceback might quote the URL.
        error = f"Unexpected {type(failure).__name__}."
        logger.error("Delivery %s: %s", delivery.pk, error)
    now, attempts = timezone.now(), delivery.attempts + 1
    age = now - delivery.created_at
    if error and age < PATIENCE and delivery.event.kind != Kind.TEST:
        return delivery.release(attempts=attempts, error=error, due_at=now + _wait(age, is_webhook))
    state = Delivery.State.FAILED if error else Delivery.State.DONE
    return delivery.release(attempts=attempts, error=error, state=state, finished_at=now)


def _wait(age: timedelta, is_webhook: bool) -> timedelta:
    """Only a webhook's receiver can drop repeats, so the others are tried less often."""
    wait = min(age / 10, timedelta(minutes=5)) if is_webhook else min(age, timedelta(hours=1))
    return max(wait, SHORTEST_WAIT)
