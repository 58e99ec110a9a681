import logging
import uuid
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, Self

from django.apps import apps
from django.db import models
from django.utils import timezone

from apps.jobs.leases import QUEUE_LEASE, WORK_LEASE, record_lost_lease, renew_on_progress
from apps.jobs.leases import LeaseLost as LeaseLost

logger = logging.getLogger(__name__)

# A lease is a version 7 UUID while its task is queued, and version 4 once a worker has it.
QUEUED_LEASE_VERSION = 7


class Job(models.Model):
    """The row is the record. A task only carries its ID and lease, so it is safe to repeat."""

    due_at = models.DateTimeField(default=timezone.now)
    lease = models.UUIDField(null=True)
    # With no lease, this is the time before which the job must not run again.
    held_until = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True

    @classmethod
    def hand_out(
        cls, jobs: models.QuerySet[Self], *, slots: int, to: Callable[[int, str], object]
    ) -> None:
        """Lease the first due `jobs` to workers, so that at most `slots` of them are out."""
        now = timezone.now()
        due = jobs.filter(due_at__lte=now, held_until__lte=now)
        if not (first := list(due.values_list("pk", flat=True)[:slots])):
            return
        free = slots - jobs.filter(lease__isnull=False, held_until__gt=now).count()
        cls.lease_to_workers(jobs, first[: max(0, free)], enqueue=to)

    @classmethod
    def lease_to_workers(
        cls,
        jobs: models.QuerySet[Self],
        pks: Iterable[int],
        *,
        enqueue: Callable[[int, str], object],
    ) -> None:
        """Lease each of `pks` that is still among `jobs` and due, and enqueue its task."""
        for pk in pks:
            now, lease = timezone.now(), uuid.uuid7()
            due = jobs.filter(pk=pk, due_at__lte=now, held_until__lte=now)
            held_until = now + QUEUE_LEASE
            if due.filter(lease=None).update(lease=lease, held_until=held_until):
                enqueue(pk, str(lease))
            elif (expired := due.first()) and expired.lease:
                # A task that is only delayed stays valid. With a new lease each time, a backlog
                # longer than QUEUE_LEASE would invalidate every task before it arrives.
                was_queued = expired.lease.version == QUEUED_LEASE_VERSION
                lease = expired.lease if was_queued else lease
                if due.filter(lease=expired.lease).update(lease=lease, held_until=held_until):
                    record_lost_lease(expired, was_queued=was_queued)
                    enqueue(pk, str(lease))

    @classmethod
    def work_on(cls, pk: int, lease: str, work: Callable[[Self], object]) -> None:
        """Swapping the lease leaves a second delivery of the same task with nothing to do."""
        rows, mine = cls._default_manager.filter(pk=pk), uuid.uuid4()
        rows.filter(lease=lease).update(lease=mine, held_until=timezone.now() + WORK_LEASE)
        if job := rows.filter(lease=mine).first():
            try:
                with renew_on_progress(job):
                    work(job)
            except LeaseLost:
                logger.info("%s %s was cancelled or has another worker.", cls._meta.label, pk)

    def hold(self, **fields: Any) -> None:
        """Save `fields` and renew the lease, unless it was lost."""
        self._update({"held_until": timezone.now() + WORK_LEASE, **fields})

    def release(self, *, not_before: datetime | None = None, **fields: Any) -> None:
        self._update({"lease": None, "held_until": not_before or timezone.now(), **fields})

    def _update(self, fields: dict[str, Any]) -> None:
        rows = type(self)._default_manager.filter(pk=self.pk, lease=self.lease)
        if self.lease is None or not rows.update(**fields):
            raise LeaseLost
        for name, value in fields.items():
            setattr(self, name, value)


def list_job_models() -> list[type[Job]]:
    return [model for model in apps.get_models() if issubclass(model, Job)]
