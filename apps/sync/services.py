import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import connection, transaction
from django.db.models import Count, Q
from django.utils import timezone

from apps.accounts.models import Role, User
from apps.audit import log
from apps.clusters.models import Region
from apps.clusters.refresh import readable_aks
from apps.jobs.locking import reschedule, update_in_order
from apps.mirror.models import Reading
from apps.mirror.readings import Kind
from apps.sync import schedule
from apps.sync.clock_steps import correct_after_clock_step


@dataclass(frozen=True, slots=True)
class SyncProgress:
    done: int
    total: int
    windows_left: int


def may_sync(user: User) -> bool:
    return bool(user.scopes(Role.APPROVER))


@transaction.atomic
def sync_now(*, actor: User) -> None:
    """Windows keep their own slow pace, because Azure throttles those reads hardest."""
    if not may_sync(actor):
        raise PermissionDenied("A viewer cannot start a sync.")
    mine = actor.reach(role=Role.APPROVER) | Q(key="")
    now = timezone.now()
    reschedule(Reading.objects.filter(mine, due_at__gt=now), due_at=now)
    log.record("sync.request", actor=actor, subject="Sync now")


def sync_everything() -> Iterator[SyncProgress]:
    """Read everything once, windows included. A running server's workers share the work."""
    correct_after_clock_step()
    began = timezone.now()
    log.record("sync.request", actor=None, subject="Full sync")
    schedule.follow([Kind.SUBSCRIPTIONS])
    update_in_order(readable_aks().filter(windows_due_at__gt=began), windows_due_at=began)
    everything = Reading.objects.exclude(kind=Kind.RUN)
    update_in_order(everything, due_at=began)
    failed = Q(failed_at__gte=began)
    with ThreadPoolExecutor(settings.SYNC_CONCURRENCY) as pool:
        while True:
            unread = _windows_unread_since(began)
            more_windows = Q(kind=Kind.WINDOWS) & (Q(key__in=unread) | Q(lease__isnull=False))
            left = everything.exclude(failed).filter(~Q(read_at__gte=began) | more_windows)
            schedule.hand_out(left, to=lambda *job: pool.submit(_perform, *job))
            remaining, total = left.count(), everything.count()
            yield SyncProgress(total - remaining, total, sum(unread.values()))
            if not remaining:
                return
            time.sleep(0.1)


def _windows_unread_since(moment: datetime) -> dict[str, int]:
    """How many clusters, by region."""
    unread = readable_aks().exclude(windows_read_at__gte=moment).order_by()
    counts = unread.values_list("subscription", "location").annotate(Count("pk"))
    return {Region.key_for(*region): number for *region, number in counts}


def _perform(reading_id: int, lease: str) -> None:
    try:
        Reading.work_on(reading_id, lease, schedule.perform)
    finally:
        connection.close()
