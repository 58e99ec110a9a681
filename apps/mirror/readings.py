"""Asking for an early read, and saying how old our copy is."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from django.db.models import Count, F, Max, Min, Q, QuerySet
from django.utils import timezone

from apps.accounts.models import User
from apps.jobs.clock import get_future_threshold
from apps.jobs.locking import reschedule
from apps.mirror.models import Reading
from apps.planning.ids import ResourceId

Kind = Reading.Kind

INTERVALS = {
    Kind.SUBSCRIPTIONS: timedelta(minutes=3),
    Kind.CLUSTERS: timedelta(minutes=3),
    Kind.NEXUS: timedelta(minutes=3),
    Kind.FLEETS: timedelta(minutes=3),
    Kind.MEMBERS: timedelta(minutes=3),
    Kind.RUNS: timedelta(seconds=30),
    Kind.RUN: timedelta(seconds=3),
    Kind.VERSIONS: timedelta(hours=1),
    Kind.WINDOWS: timedelta(minutes=3),
}
INVENTORY = (Kind.SUBSCRIPTIONS, Kind.CLUSTERS, Kind.NEXUS, Kind.FLEETS, Kind.MEMBERS, Kind.RUNS)
GRACE = timedelta(seconds=30)


@dataclass(frozen=True, slots=True)
class Freshness:
    read_at: datetime | None
    unread: int
    failing: int
    overdue: bool

    @property
    def healthy(self) -> bool:
        return bool(self.read_at) and not (self.unread or self.failing or self.overdue)


def request(kind: Kind, keys: Iterable[str]) -> None:
    """Have these read as soon as a worker is free."""
    _set_due_by(kind, keys, timezone.now())


def request_urgently(kind: Kind, keys: Iterable[str]) -> None:
    """Have these read before the readings that are less than one interval late."""
    _set_due_by(kind, keys, timezone.now() - INTERVALS[kind])


def _set_due_by(kind: Kind, keys: Iterable[str], due_at: datetime) -> None:
    if key_set := set(keys):
        later = Reading.objects.filter(kind=kind, key__in=key_set, due_at__gt=due_at)
        reschedule(later, due_at=due_at)


@lru_cache(maxsize=16_384)
def subscription_key(key: str) -> str:
    return f"/subscriptions/{ResourceId(key).subscription}"


def read_times(kind: Kind) -> dict[str, datetime | None]:
    return dict(Reading.objects.filter(kind=kind).values_list("key", "read_at"))


def visible_to(user: User) -> QuerySet[Reading]:
    return Reading.objects.filter(user.reach() | Q(key=""))


def overdue() -> Q:
    """Not read for two intervals, so the workers are down or throttled hard, or of unknown age.

    `read_at` is when a read began, so it is two durations old when the next read ends.
    """
    late = Q()
    for kind, interval in INTERVALS.items():
        limit = timezone.now() - 2 * interval - GRACE
        # The first comparison is implied, but spares SQLite the date arithmetic for most rows.
        late |= Q(kind=kind, read_at__lt=limit) & Q(
            read_at__lt=limit - F("duration") - F("duration")
        )
    return (late | Q(read_at__gt=get_future_threshold())) & Q(error="")


def freshness(user: User, *, run_key: str = "") -> Freshness:
    """The age of the oldest listing, or on a run's board, of that run."""
    run_keys = [run_key, ResourceId(run_key).parent.key]
    found = visible_to(user).aggregate(
        oldest=Min("read_at", filter=Q(kind__in=INVENTORY)),
        run=Max("read_at", filter=Q(kind__in=[Kind.RUN, Kind.RUNS], key__in=run_keys)),
        unread=Count("pk", filter=Q(kind__in=INVENTORY, read_at=None, error="")),
        failing=Count("pk", filter=~Q(error="")),
        late=Count("pk", filter=overdue()),
    )
    return Freshness(
        found["run"] or found["oldest"], found["unread"], found["failing"], bool(found["late"])
    )
