from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.fleets.models import Fleet
from apps.freezes.models import Freeze
from apps.operations.models import Operation
from apps.runs.models import Run
from apps.strategies.models import Profile


class Hold(models.Model):
    """A run that a freeze stopped or a profile that it disabled, and what became of it."""

    freeze = models.ForeignKey(Freeze, models.CASCADE, related_name="holds")
    key = models.TextField(db_index=True)
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="+")
    profile = models.ForeignKey(Profile, models.CASCADE, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    stop = models.OneToOneField(Operation, models.PROTECT, related_name="+")
    # When the run came to rest. Another time means that someone has run it since.
    rested_at = models.DateTimeField(null=True)

    breach = models.TextField(blank=True)
    breached_at = models.DateTimeField(null=True)

    # It closes once: with the one try at restoring it, or with the reason for leaving it.
    open = models.BooleanField(default=True, db_index=True)
    restore = models.OneToOneField(Operation, models.PROTECT, null=True, related_name="+")
    left_because = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint("key", condition=Q(open=True), name="held_once")]

    def __str__(self) -> str:
        return self.stop.summary

    @property
    def subject(self) -> Run | Profile:
        subject = self.run or self.profile
        assert subject
        return subject

    def leave(self, why: str) -> None:
        self.open, self.left_because = False, why
        self.save(update_fields=["open", "left_because"])


class Incident(models.Model):
    """One use of Stop everything."""

    # Empty for all that its author could operate.
    fleet = models.ForeignKey(Fleet, models.PROTECT, null=True, related_name="+")
    reason = models.TextField()
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"Stop everything in {self.fleet}" if self.fleet else "Stop everything"

    @property
    def path(self) -> str:
        return f"/incidents/{self.pk}/"


class Item(models.Model):
    """One thing that Stop everything did: through an operation, or else at once."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="items")
    key = models.TextField(db_index=True)
    summary = models.TextField()
    operation = models.ForeignKey(Operation, models.PROTECT, null=True, related_name="+")
    # Why it could not be done at all.
    problem = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.summary

    @property
    def state(self) -> str:
        if self.operation:
            return self.operation.state
        return Operation.State.FAILED if self.problem else Operation.State.DONE

    @property
    def message(self) -> str:
        return self.operation.error if self.operation else self.problem
