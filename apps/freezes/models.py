from collections.abc import Collection, Iterable, Iterator
from datetime import datetime, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from django.db import models
from django.utils import timezone

from apps.fleets.membership_history import list_cluster_keys_since
from apps.planning.freezes import PERIODS, Schedule
from apps.planning.ids import within
from apps.planning.windows import Span


class Freeze(models.Model):
    class State(models.TextChoices):
        SCHEDULED = "scheduled"
        STOPPING = "stopping"  # In its lead time.
        ACTIVE = "active"
        OVER = "over"
        DELETED = "deleted"

    name = models.CharField(max_length=100)
    reason = models.TextField(blank=True)
    # The key of a subscription or fleet. Empty means everything.
    scope = models.TextField(blank=True)
    scope_name = models.TextField()
    time_zone = models.CharField(max_length=64, default="UTC")
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()
    repeat = models.CharField(
        max_length=10, blank=True, choices=[(each, each.capitalize()) for each in PERIODS]
    )
    every = models.IntegerField(default=1)
    until = models.DateField(null=True)
    # How long ahead runs are stopped, so that clusters in flight can finish.
    lead_minutes = models.IntegerField(default=60)

    created_by = models.CharField(max_length=150)
    # When its times or its scope were last set. It holds nothing to account before that.
    scheduled_at = models.DateTimeField(default=timezone.now)
    # The planned end of the last occurrence that was ended early.
    lifted_until = models.DateTimeField(null=True)
    # Empty while it repeats for ever.
    over_at = models.DateTimeField(null=True, db_index=True)
    # The row stays, because what it stopped has yet to be restored and shown.
    deleted_at = models.DateTimeField(null=True)

    class Meta:
        ordering = [models.F("over_at").desc(nulls_first=True), "-id"]

    def __str__(self) -> str:
        return self.name

    @property
    def schedule(self) -> Schedule:
        return Schedule(
            Span(self.starts_at, self.ends_at),
            ZoneInfo(self.time_zone),
            self.repeat,
            self.every,
            self.until,
            timedelta(minutes=self.lead_minutes),
        )

    def covers(self, keys: Collection[str]) -> bool:
        return self.has_in_scope(keys) or not self.member_cluster_keys.isdisjoint(keys)

    def has_in_scope(self, keys: Iterable[str]) -> bool:
        return any(within(key, self.scope) for key in keys)

    @cached_property
    def member_cluster_keys(self) -> set[str]:
        """The clusters that its fleets have held at any time since this occurrence took effect."""
        if not self.scope or not (occurrence := self.in_force):
            return set()
        return list_cluster_keys_since(self.scope, self.schedule.with_lead(occurrence).start)

    def occurrences(self, after: datetime) -> Iterator[Span]:
        if not self.deleted_at:
            yield from self.schedule.occurrences(max(after, self.lifted_until or after))

    @property
    def occurrence(self) -> Span | None:
        """The one under way, or else the next."""
        return next(self.occurrences(timezone.now()), None)

    @property
    def state(self) -> State:
        now, occurrence = timezone.now(), self.occurrence
        if not occurrence:
            return self.State.DELETED if self.deleted_at else self.State.OVER
        if now < self.schedule.with_lead(occurrence).start:
            return self.State.SCHEDULED
        return self.State.STOPPING if now < occurrence.start else self.State.ACTIVE

    @property
    def in_force(self) -> Span | None:
        """The occurrence that applies now. Its lead time counts, or a start would undo a stop."""
        return self.occurrence if self.state in {self.State.STOPPING, self.State.ACTIVE} else None

    @property
    def path(self) -> str:
        return f"/freezes/{self.pk}/"
