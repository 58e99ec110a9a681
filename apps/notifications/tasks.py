from celery import shared_task
from django.utils import timezone

from apps.notifications import sending
from apps.notifications.models import Delivery


@shared_task
def dispatch() -> None:
    """Each destination has a slot of its own, so one that is down holds up no other."""
    pending = Delivery.objects.filter(state=Delivery.State.PENDING).order_by("due_at", "id")
    due = pending.filter(due_at__lte=timezone.now())
    for destination in set(due.values_list("destination", flat=True)):
        Delivery.hand_out(pending.filter(destination=destination), slots=1, to=deliver.delay)


@shared_task
def deliver(delivery_id: int, lease: str) -> None:
    Delivery.work_on(delivery_id, lease, sending.attempt)
    dispatch()
