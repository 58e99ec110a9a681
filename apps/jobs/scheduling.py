"""Sharing a number of slots between categories of jobs, so that no category starves."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from threading import Lock

from django.db.models import Expression, F, QuerySet, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from apps.jobs.models import Job

# By model and categories.
_dispatch_locks: dict[tuple[type[Job], tuple[str, ...]], Lock] = {}


def dispatch_by_lateness[J: Job](
    jobs: QuerySet[J],
    *,
    category: F | Expression,
    intervals: Mapping[str, timedelta],
    default_interval: timedelta = timedelta(seconds=30),
    slot_count: int,
    slot_limits: Mapping[str, int] | None = None,
    enqueue: Callable[[int, str], object],
) -> None:
    """Lease due `jobs`, so that at most `slot_count` are in progress.

    A category with no job in progress goes first. Otherwise the next job is the one whose lateness
    is the largest fraction of its category's interval. `slot_limits` caps single categories.

    It returns at once if another thread is dispatching the same jobs. Both would try to lease the
    same rows, and on SQLite each failed attempt competes for the only write lock.
    """
    lock = _dispatch_locks.setdefault((jobs.model, tuple(intervals)), Lock())
    if not lock.acquire(blocking=False):
        return
    try:
        queues = _get_due_queues(jobs, category, slot_count)
        if not queues:
            return
        leased = jobs.filter(lease__isnull=False, held_until__gt=timezone.now()).order_by()
        running = Counter(leased.annotate(category=category).values_list("category", flat=True))
        all_intervals = {**intervals} | {
            name: default_interval for name in queues if name not in intervals
        }
        pks = _select_jobs(queues, running, all_intervals, slot_count, slot_limits or {})
        jobs.model.lease_to_workers(jobs, pks, enqueue=enqueue)
    finally:
        lock.release()


def _get_due_queues[J: Job](
    jobs: QuerySet[J], category: F | Expression, max_length: int
) -> dict[str, deque[tuple[datetime, int]]]:
    """Return the `due_at` and primary key of the due jobs of each category, earliest first."""
    now = timezone.now()
    due = jobs.filter(due_at__lte=now, held_until__lte=now).order_by()
    if not due.exists():  # The usual case, and far cheaper to ask than the ranking.
        return {}
    rank = Window(RowNumber(), partition_by=category, order_by=["due_at", "pk"])
    ranked = due.annotate(category=category, rank=rank)
    candidates = ranked.filter(rank__lte=max_length).order_by("due_at", "pk")
    queues: dict[str, deque[tuple[datetime, int]]] = defaultdict(deque)
    for name, due_at, pk in candidates.values_list("category", "due_at", "pk"):
        queues[name].append((due_at, pk))
    return queues


def _select_jobs(
    queues: Mapping[str, deque[tuple[datetime, int]]],
    running: Counter[str],
    intervals: Mapping[str, timedelta],
    slot_count: int,
    slot_limits: Mapping[str, int],
) -> list[int]:
    """Return primary keys for the free slots, grouped by category in the order of `intervals`."""
    now = timezone.now()

    def get_priority(name: str) -> tuple[bool, float]:
        return not running[name], (now - queues[name][0][0]) / intervals[name]

    selected: dict[str, list[int]] = {name: [] for name in intervals}
    for _ in range(slot_count - running.total()):
        eligible = [
            name
            for name, queue in queues.items()
            if queue and running[name] < slot_limits.get(name, slot_count)
        ]
        if not eligible:
            break
        name = max(eligible, key=get_priority)
        selected[name].append(queues[name].popleft()[1])
        running[name] += 1
    return [pk for pks in selected.values() for pk in pks]
