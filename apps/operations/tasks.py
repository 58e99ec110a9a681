from celery import shared_task
from django.conf import settings
from django.db.models import Exists, OuterRef
from django.utils import timezone

from apps.operations import runner
from apps.operations.models import Operation

SLOTS = {Operation.Lane.STOP: 8, Operation.Lane.RUNS: 6, Operation.Lane.ESTATE: 4}


@shared_task
def dispatch() -> None:
    """Hand due operations to workers. Beat calls this too, which picks up whatever was lost."""
    if settings.READ_ONLY:
        return
    pending = Operation.objects.filter(state=Operation.State.PENDING).order_by("id")
    due = pending.filter(held_until__lte=timezone.now()).order_by()
    if not (due_lanes := sorted(due.values_list("lane", flat=True).distinct())):
        return
    earlier = pending.filter(key=OuterRef("key"), id__lt=OuterRef("id"), held=False)
    # One that was held may wake while a later one is at work.
    at_work = pending.filter(key=OuterRef("key"), id__gt=OuterRef("id"), sends__gt=0)
    for lane in due_lanes:
        waiting = pending.filter(lane=lane)
        if lane != Operation.Lane.STOP:  # One write at a time for a resource, except a stop.
            waiting = waiting.exclude(Exists(earlier)).exclude(Exists(at_work), held=True)
        Operation.hand_out(waiting, slots=SLOTS[Operation.Lane(lane)], to=perform.delay)


@shared_task
def perform(operation_id: int, lease: str) -> None:
    if not settings.READ_ONLY:
        Operation.work_on(operation_id, lease, runner.advance)
        dispatch()
