from datetime import timedelta

from celery import shared_task
from django.db.models import Case, F, Q, Value, When
from django.utils import timezone

from apps.evidence import refresh as evidence
from apps.evidence.models import Probe
from apps.jobs.locking import reschedule
from apps.jobs.scheduling import dispatch_by_lateness
from apps.mirror.models import Reading
from apps.mirror.readings import Kind
from apps.runs import reviews
from apps.runs.models import Review
from apps.sync import schedule
from apps.sync.capacity import get_capacity
from apps.sync.clock_steps import correct_after_clock_step

# Probes are read on demand, so an interval is how long one can wait. No start needs an image.
PROBE_INTERVALS = {"image": timedelta(minutes=5)}
REVIEW_INTERVALS = {
    "current": reviews.WHILE_ACTIVE,
    "first": reviews.WHILE_ACTIVE,
    "ended": reviews.WHILE_UNSETTLED,
}


@shared_task
def tick() -> None:
    correct_after_clock_step()
    schedule.follow([Kind.SUBSCRIPTIONS, Kind.MEMBERS, Kind.RUNS, Kind.RUN])
    # Live runs have their own slots and queue, so that a big inventory never holds up a board.
    schedule.hand_out(Reading.objects.filter(kind=Kind.RUN), to=read_live.delay)
    _hand_out_inventory()
    _hand_out_probes()
    _reschedule_abandoned_reviews()
    _hand_out_reviews()


@shared_task
def read_live(reading_id: int, lease: str) -> None:
    Reading.work_on(reading_id, lease, schedule.perform)


@shared_task
def read_inventory(reading_id: int, lease: str) -> None:
    Reading.work_on(reading_id, lease, schedule.perform)
    _hand_out_inventory()


@shared_task
def read_evidence(probe_id: int, lease: str) -> None:
    Probe.work_on(probe_id, lease, evidence.read)
    _hand_out_probes()


@shared_task
def review_run(review_id: int, lease: str) -> None:
    Review.work_on(review_id, lease, reviews.perform)
    _hand_out_reviews()


def _hand_out_probes() -> None:
    dispatch_by_lateness(
        Probe.objects.filter(wanted=True),
        category=F("kind"),
        intervals=PROBE_INTERVALS,
        slot_count=get_capacity().probes,
        enqueue=read_evidence.delay,
    )


def _reschedule_abandoned_reviews() -> None:
    """A worker that died during a review had set its `due_at` five minutes ahead."""
    now = timezone.now()
    abandoned = Review.objects.filter(lease__isnull=False, held_until__lte=now, due_at__gt=now)
    if abandoned.exists():  # Most ticks find nothing, and so take no write lock.
        reschedule(abandoned, due_at=now)


def _hand_out_reviews() -> None:
    """Reviews only compute, so more slots than one for each category would add no throughput."""
    current = Q(run__ended_at=None) | Q(run__ended_at__gt=timezone.now() - 2 * reviews.SETTLING)
    dispatch_by_lateness(
        Review.objects.filter(open=True),
        category=Case(
            When(current, then=Value("current")),
            When(done_at=None, then=Value("first")),
            default=Value("ended"),
        ),
        intervals=REVIEW_INTERVALS,
        slot_count=len(REVIEW_INTERVALS),
        enqueue=review_run.delay,
    )


def _hand_out_inventory() -> None:
    schedule.hand_out(Reading.objects.exclude(kind=Kind.RUN), to=read_inventory.delay)
