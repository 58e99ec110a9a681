"""Detecting that the system clock has stepped back, and correcting the stored times.

Without this, every job would wait until the clock reached its old value again, and old data would
look recent. Each host detects a step for itself, so the correction may run more than once. A
repeat only makes jobs due again and data look older.
"""

import logging
import socket
from datetime import datetime, timedelta

from django.apps import apps
from django.db.models import F, Model
from django.utils import timezone

from apps.campaigns.models import Campaign
from apps.clusters.models import Cluster
from apps.evidence.models import Probe
from apps.jobs.clock import is_in_future
from apps.jobs.leases import WORK_LEASE
from apps.jobs.locking import update_in_order
from apps.jobs.models import list_job_models
from apps.mirror.models import Reading, Resource
from apps.operations.models import Operation
from apps.runs.models import Review
from apps.sync.models import ClockMark

logger = logging.getLogger(__name__)

MARK_INTERVAL = timedelta(seconds=5)
MARK_RETENTION = timedelta(days=7)
# A restore suspends jobs with a `held_until` that is further away than this.
MAX_POSTPONEMENT = timedelta(days=365)
# The age of data is computed from these fields, so they move back by the length of the step.
AGE_FIELDS: dict[type[Model], tuple[str, ...]] = {
    Reading: ("read_at", "failed_at"),
    Probe: ("read_at", "due_at"),
    Cluster: ("windows_read_at", "windows_due_at", "agent_pools_read_at"),
    Review: ("listed_at", "done_at"),
    Campaign: ("forecast_at",),
}


def correct_after_clock_step() -> None:
    host = socket.gethostname()
    marks = dict(ClockMark.objects.values_list("host", "seen_at"))
    now = timezone.now()
    # A restarted container has a new host name, so it continues from the latest mark.
    seen_at = marks.get(host) or max(marks.values(), default=now)
    if is_in_future(seen_at):
        step = seen_at - now
        logger.warning(
            "The system clock stepped back by about %d s. All jobs are due now.",
            step.total_seconds(),
        )
        _shift_ages(step + MARK_INTERVAL)
        _reset_timeouts(now)
        _make_jobs_due(now, step)
    elif host in marks and now < seen_at + MARK_INTERVAL:
        return
    # Written last, so that an interrupted correction is repeated.
    ClockMark.objects.bulk_create(
        [ClockMark(host, now)],
        update_conflicts=True,
        unique_fields=["host"],
        update_fields=["seen_at"],
    )
    for name, other_seen_at in marks.items():
        if name != host and abs(now - other_seen_at) > MARK_RETENTION:
            ClockMark.objects.filter(host=name).delete()


def _shift_ages(step: timedelta) -> None:
    for model, fields in AGE_FIELDS.items():
        shifted = {name: F(name) - step for name in fields}
        update_in_order(model._base_manager.all(), skip_locked=False, **shifted)


def _reset_timeouts(now: datetime) -> None:
    """Timeouts start again from `now`, so that none of them ends early."""
    pending = Operation.objects.filter(state=Operation.State.PENDING)
    update_in_order(pending.filter(created_at__gt=now), created_at=now)
    update_in_order(pending.filter(sent_at__gt=now), sent_at=now)
    for model in apps.get_models():
        if issubclass(model, Resource):
            update_in_order(model.objects.filter(changed_at__gt=now), changed_at=now)


def _make_jobs_due(now: datetime, step: timedelta) -> None:
    """Every job is safe to run early. One that is in progress keeps a full lease."""
    for model in list_job_models():
        jobs = model._base_manager.filter(held_until__lt=now + step + MAX_POSTPONEMENT)
        update_in_order(jobs.filter(due_at__gt=now), due_at=now)
        update_in_order(jobs.filter(lease=None, held_until__gt=now), held_until=now)
        update_in_order(jobs.filter(held_until__gt=now + WORK_LEASE), held_until=now + WORK_LEASE)
