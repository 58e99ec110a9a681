"""What needs a person now, what is moving, and where the estate stands."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from apps.accounts.models import User
from apps.approvals.models import Ballot
from apps.approvals.selectors import requests_for
from apps.clusters.survey import once_each
from apps.fleets.out_of_support import UnsupportedMinor, list_unsupported_minors
from apps.fleets.selectors import VersionShare, versions_of, visible_clusters
from apps.operations.models import Operation
from apps.planning import progress as states
from apps.planning.outcome import INCOMPLETE, UNVERIFIED
from apps.planning.strategy import SCHEDULED_START
from apps.runs import selectors
from apps.runs.dismissals import exclude_dismissed
from apps.runs.models import Gate, Run

RECENT_RUN = timedelta(days=30)
VERIFYING = timedelta(minutes=1)
RECENT_FAILURE = timedelta(hours=24)


@dataclass(frozen=True, slots=True)
class Overview:
    approvals: list[Gate]
    requests: list[Ballot]
    troubled_runs: list[Run]
    failed_operations: list[Operation]
    active_runs: list[Run]
    versions: list[VersionShare]
    out_of_support: list[UnsupportedMinor]


def overview_for(user: User) -> Overview:
    runs = selectors.runs_for(user).filter(gone_at=None)
    return Overview(
        approvals=list(awaiting_a_person(user)),
        requests=list(requests_for(user)),
        troubled_runs=list(exclude_dismissed(_troubled(runs))),
        failed_operations=list(_unresolved_failures(user)[:10]),
        active_runs=list(runs.filter(state__in=states.MOVING)),
        versions=versions_of(once_each(visible_clusters(user))),
        out_of_support=list_unsupported_minors(user),
    )


def awaiting_a_person(user: User) -> QuerySet[Gate]:
    gates = selectors.open_gates(selectors.gates_for(user))
    return gates.filter(decision="").exclude(type=SCHEDULED_START)


def _troubled(runs: QuerySet[Run]) -> QuerySet[Run]:
    now = timezone.now()
    unverified = Q(outcome=UNVERIFIED, ended_at__lt=now - VERIFYING, review__done_at__isnull=False)
    short = Q(outcome=INCOMPLETE, still_behind__gt=0) | unverified
    halted = Q(state__in=[states.FAILED, states.STOPPED], outcome=UNVERIFIED)
    blocked = Q(state__in=states.MOVING, blocker_count__gt=0)
    return runs.filter(short | halted | blocked).exclude(ended_at__lt=now - RECENT_RUN)


def _unresolved_failures(user: User) -> QuerySet[Operation]:
    failed = Operation.objects.filter(
        user.reach(), state=Operation.State.FAILED, finished_at__gt=timezone.now() - RECENT_FAILURE
    )
    later = Operation.objects.filter(key=OuterRef("key"), id__gt=OuterRef("id"))
    return failed.exclude(Exists(later)).defer("payload")
