"""Removing routine records. The audit log and the history of runs are never touched."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from apps.accounts.submissions import get_expired_submissions
from apps.approvals.models import Ballot
from apps.clusters.upgrades import UPGRADE
from apps.notifications.models import Delivery
from apps.operations.models import Operation

# Short transactions, so that pruning never keeps a write waiting.
BATCH = 500


def prune() -> None:
    """Events stay, because they are what keeps a fact from being announced twice."""
    now = timezone.now()
    before = now - timedelta(days=settings.KEEP_DAYS)
    routine: tuple[QuerySet[Any], ...] = (
        _routine_operations(before),
        Delivery.objects.filter(finished_at__lt=before).exclude(state=Delivery.State.PENDING),
        Session.objects.filter(expire_date__lt=now),
        get_expired_submissions(),
    )
    for rows in routine:
        while batch := list(rows.values_list("pk", flat=True)[:BATCH]):
            rows.model.objects.filter(pk__in=batch).delete()


def _routine_operations(before: datetime) -> QuerySet[Operation]:
    # A Nexus cluster has no runs, so its upgrade operations are its history.
    old = Operation.objects.filter(finished_at__lt=before, topic="").exclude(kind=UPGRADE)
    old = old.exclude(state=Operation.State.PENDING)
    for field in Operation._meta.get_fields(include_hidden=True):
        if field.auto_created and field.remote_field:
            referrers = field.remote_field.model._default_manager
            old = old.exclude(Exists(referrers.filter(**{field.remote_field.name: OuterRef("pk")})))
    ballots = Ballot.objects.filter(kind=Ballot.Kind.OPERATION)
    subjects = set(ballots.values_list("subject", flat=True))
    ids = {subject for subject in subjects if subject.isdigit()}
    return old.exclude(pk__in=ids).exclude(batch__in=subjects - ids)
