"""The readiness check on fresh data that precedes every start of a run."""

from dataclasses import asdict
from datetime import datetime, timedelta

from django.utils import timezone

from apps.evidence import probes
from apps.jobs.clock import is_in_future
from apps.mirror import readings
from apps.mirror.models import Reading
from apps.operations.models import Operation
from apps.operations.registry import NotYet
from apps.planning import progress as states
from apps.runs.clearance import Blocked
from apps.runs.models import Review, Run
from apps.runs.outlook import Outlook
from apps.runs.reviews import summarise

FRESH = timedelta(minutes=1)
WAIT_FOR_EVIDENCE = timedelta(seconds=20)


def check_readiness(run: Run, operation: Operation) -> None:
    """Raise NotYet until the cluster listings are fresh, and Blocked if they show blockers."""
    now, requested_at = timezone.now(), operation.created_at
    outlook = Outlook.of_run(run, operation_id=operation.pk)
    outlook.gather()
    listings = outlook.survey.listings
    if stale := [listing for listing in listings if not _is_fresh(listing, requested_at, now)]:
        readings.request_urgently(readings.Kind.CLUSTERS, [listing.key for listing in stale])
    for listing in stale:
        if not _keeps_failing(listing, requested_at, now):
            raise NotYet(1, f"Checking readiness on fresh data. {listing.error}")
    is_recent_request = now < requested_at + WAIT_FOR_EVIDENCE
    # A start that waited for approval must not proceed on data that expired in the meantime.
    if (is_recent_request and outlook.reads_outstanding) or probes.is_fetching_outdated_data(
        outlook.needs, timeout=WAIT_FOR_EVIDENCE
    ):
        raise NotYet(1, "Reading quota, subnets and Upgrade Insights.")
    if outlook.blockers:
        Review.request(run.pk)
        raise Blocked(outlook.blockers, "Not started: the check on fresh data found blockers.")
    if run.state == states.NOT_STARTED:
        Review.objects.filter(run=run).update(
            launch_forecast=summarise(outlook.forecast),
            launch_findings=[asdict(each) for each in outlook.findings],
        )


def _is_fresh(listing: Reading, requested_at: datetime, now: datetime) -> bool:
    """Whether the listing began after the request, and at most FRESH plus two durations ago.

    A listing that is read continuously gets two durations old. With a tighter limit, the slow
    listings of several subscriptions might never be fresh at the same time.
    """
    since = max(requested_at, now - FRESH - 2 * listing.duration)
    return bool(listing.read_at and listing.read_at >= since and not is_in_future(listing.read_at))


def _keeps_failing(listing: Reading, requested_at: datetime, now: datetime) -> bool:
    """After FRESH, the check reports a listing that fails as a finding instead of waiting."""
    since = now - FRESH - 2 * listing.duration
    failed_recently = listing.failed_at and listing.failed_at >= max(requested_at, since)
    return bool(failed_recently and listing.error and now > requested_at + FRESH)
