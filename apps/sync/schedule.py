"""Keeping a reading for every resource, and carrying out those that are due."""

import logging
from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import cache
from threading import Semaphore

from django.db import transaction
from django.db.models import F, Max, QuerySet
from django.utils import timezone

from apps.gateway.concurrency import UNLIMITED, request_semaphore
from apps.gateway.errors import AzureError, Rejected, Throttled
from apps.jobs.clock import is_in_future
from apps.jobs.locking import lock_in_order, update_in_order
from apps.jobs.scheduling import dispatch_by_lateness
from apps.mirror.models import Reading
from apps.mirror.readings import INTERVALS, Kind
from apps.planning.ids import ResourceId
from apps.sync.capacity import get_capacity
from apps.sync.readers import READERS

logger = logging.getLogger(__name__)

RETRY = timedelta(seconds=15)
# A longer duration comes from a suspended process, and must not relax any limit on the age of data.
MAX_DURATION = timedelta(minutes=10)
RUN_KINDS = (Kind.RUN, Kind.RUNS)
INVENTORY_KINDS = tuple(kind for kind in READERS if kind not in RUN_KINDS)


def follow(kinds: Iterable[Kind]) -> None:
    """Add readings for new resources, and drop those of resources that are gone."""
    for kind in kinds:
        have = set(Reading.objects.filter(kind=kind).values_list("key", flat=True))
        want = set(READERS[kind].keys())
        if have - want:
            with transaction.atomic():
                obsolete = lock_in_order(Reading.objects.filter(kind=kind, key__in=have - want))
                Reading.objects.filter(pk__in=list(obsolete.values_list("pk", flat=True))).delete()
        new = [Reading(kind=kind, key=key) for key in sorted(want - have)]
        Reading.objects.bulk_create(new, ignore_conflicts=True)


def hand_out(readings: QuerySet[Reading], *, to: Callable[[int, str], object]) -> None:
    """Lease the due `readings`, within each share of the capacity."""
    now, capacity = timezone.now(), get_capacity()
    free = readings.filter(held_until__lte=now)
    # A worker that died while reading had put the next read an interval away.
    abandoned = free.filter(lease__isnull=False, due_at__gt=now)
    ready = free.filter(due_at__lte=now) | abandoned
    ready_rows = list(ready.values_list("kind").annotate(Max("due_at")))
    if any(due_at > now for _, due_at in ready_rows):
        update_in_order(abandoned, due_at=now)
    ready_kinds = {kind for kind, _ in ready_rows}
    for kinds, slot_count in (
        ([Kind.RUN], capacity.active_runs),
        (INVENTORY_KINDS, capacity.inventory),
        ([Kind.RUNS], capacity.run_listings),
    ):
        if ready_kinds.intersection(kinds):
            dispatch_by_lateness(
                readings.filter(kind__in=kinds),
                category=F("kind"),
                intervals={kind: INTERVALS[kind] for kind in kinds},
                slot_count=slot_count,
                # Each of these makes several requests at once.
                slot_limits={Kind.WINDOWS: max(1, slot_count // 4)},
                enqueue=to,
            )


def perform(reading: Reading) -> None:
    kind, began = Kind(reading.kind), timezone.now()
    reader, due_at = READERS[kind], reading.due_at
    # Set first, so that a request made while we read brings the next read forward.
    reading.hold(due_at=began + INTERVALS[kind])
    # Only inventory readings make parallel requests, so their slots alone are not a limit.
    semaphore = UNLIMITED if kind in RUN_KINDS else _get_semaphore(get_capacity().inventory)
    try:
        with request_semaphore.set(semaphore):
            reader.read(ResourceId(reading.key))
    except Throttled as throttled:
        now = timezone.now()
        resume = now + timedelta(seconds=throttled.retry_after)
        reading.release(not_before=resume, due_at=min(due_at, now))
    except Exception as error:
        if not isinstance(error, AzureError):
            logger.exception("Reading %s failed.", reading)
        message = str(error) if isinstance(error, AzureError) else "Unexpected error; see the log."
        wait = INTERVALS[kind] if isinstance(error, Rejected) else min(RETRY, INTERVALS[kind])
        now = timezone.now()
        reading.release(due_at=now + wait, error=message, failed_at=now)
    else:
        follow(reader.reveals)
        if is_in_future(began):  # The clock has stepped back, so the age of this read is unknown.
            reading.release(due_at=timezone.now())
            return
        lost = {"key__startswith": f"{reading.key}/", "gone_at__gte": began}
        if any(model.objects.filter(**lost).exists() for model in reader.lists):
            reading.hold(due_at=began)  # The listing may have been stale.
        duration = min(abs(timezone.now() - began), MAX_DURATION)
        reading.release(not_before=began + reader.rest, error="", read_at=began, duration=duration)


@cache
def _get_semaphore(permit_count: int) -> Semaphore:
    return Semaphore(permit_count)
