"""Renewal of a job's lease while its worker makes progress, and the count of lost leases."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from django.core.cache import cache
from django.db import DatabaseError, connection
from django.utils import timezone

from apps.gateway.concurrency import progress_callback

if TYPE_CHECKING:
    from apps.jobs.models import Job

logger = logging.getLogger(__name__)

# A task that the broker loses is dispatched again after this long.
QUEUE_LEASE = timedelta(seconds=15)
# Longer than RENEWAL_INTERVAL plus the timeouts of one request to Azure.
WORK_LEASE = timedelta(seconds=45)
RENEWAL_INTERVAL = timedelta(seconds=5)


class LeaseLost(BaseException):
    """Another worker has the job now, or it was cancelled.

    Like asyncio.CancelledError, it is not an Exception, so that no job's error handler records it
    as a failure of the job.
    """


class LeaseRenewer:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.is_lost = False
        self.transaction_depth = len(connection.atomic_blocks)

    def renew_if_due(self) -> None:
        """Never renews in the job's own transaction, where it would lock the row out of order."""
        if self.is_lost or not self.job.lease:
            return
        if len(connection.atomic_blocks) > self.transaction_depth:
            return
        # The age is negative after the clock has stepped back.
        age = timezone.now() + WORK_LEASE - self.job.held_until
        if abs(age) >= RENEWAL_INTERVAL:
            try:
                with suppress(DatabaseError):  # The job's next query reports an outage.
                    self.job.hold()
            except LeaseLost:
                self.is_lost = True

    def renew_or_abort(self) -> None:
        self.renew_if_due()
        if self.is_lost:
            raise LeaseLost


_current_renewer: ContextVar[LeaseRenewer] = ContextVar("lease_renewer")


@contextmanager
def renew_on_progress(job: Job) -> Iterator[None]:
    """Renew the lease of `job` at its Azure requests and database reads.

    A worker that hangs makes neither, so its lease expires.
    """
    renewer = LeaseRenewer(job)
    with (
        _current_renewer.set(renewer),
        progress_callback.set(renewer.renew_or_abort),
        connection.execute_wrapper(_renew_before_query),
    ):
        yield


def record_lost_lease(job: Job, *, was_queued: bool) -> None:
    cause = (
        f"No worker received its task within {QUEUE_LEASE.seconds} s."
        if was_queued
        else f"Its worker has stopped or made no progress for {WORK_LEASE.seconds} s."
    )
    message = "The lease on %s %s (%s) expired, so the job is dispatched again. %s"
    logger.warning(message, job._meta.label, job.pk, job, cause)
    key = _get_counter_key(type(job))
    if not cache.add(key, 1, None):
        with suppress(ValueError):  # The key was evicted in between.
            cache.incr(key)


def get_lost_lease_count(model: type[Job]) -> int:
    return int(cache.get(_get_counter_key(model), 0))


def _get_counter_key(model: type[Job]) -> str:
    return f"leases_lost:{model._meta.model_name}"


def _renew_before_query(execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
    if sql.startswith("SELECT") and (renewer := _current_renewer.get(None)):
        renewer.renew_if_due()
    return execute(sql, *arguments)
