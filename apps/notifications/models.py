import uuid
from collections.abc import Collection
from datetime import datetime

from django.conf import settings
from django.db import models
from django.utils import timezone

from apps.jobs.models import Job
from apps.outbound.secrets import EncryptedText
from apps.planning.ids import within


class Kind(models.TextChoices):
    GATE_WAITING = "gate_waiting", "Gate waiting"
    GATE_REMINDER = "gate_reminder", "Gate about to cost a window"
    APPROVAL_WAITING = "approval_waiting", "Approval waiting"
    STAGE_DONE = "stage_done", "Stage done"
    FAILURE = "failure", "Failure"
    STALL = "stall", "Stall"
    OUTCOME = "outcome", "Outcome"
    DEADLINE_AT_RISK = "deadline_at_risk", "Deadline at risk"
    SUPPORT_ENDING = "support_ending", "End of support near"
    SYNC_BROKEN = "sync_broken", "Sync broken"
    OVERRIDE = "override", "Emergency override"
    INCIDENT = "incident", "Everything stopped"
    FREEZE_BREACH = "freeze_breach", "Freeze breached"
    TEST = "test", "Test"


ROUTED_KINDS = [(kind.value, kind.label) for kind in Kind if kind != Kind.TEST]


class Destination(models.Model):
    class Type(models.TextChoices):
        APPRISE = "apprise", "Slack, Teams, e-mail or another service"
        WEBHOOK = "webhook", "Signed webhook"

    name = models.CharField(max_length=100, unique=True)
    type = models.CharField(max_length=10, choices=Type)
    # All that we show of the URL, such as `Slack`.
    service = models.TextField()
    url = EncryptedText()
    secret = EncryptedText()
    enabled = models.BooleanField(default=True)
    # Each of these three, left empty, lets everything through.
    kinds = models.JSONField(default=list)
    scope = models.TextField(blank=True)
    owners = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def wants(self, kind: str, keys: Collection[str], owners: Collection[str] | None) -> bool:
        """News of a whole subscription, or of everything, also concerns each fleet in it."""
        return (
            (not self.kinds or kind in self.kinds)
            and any(within(key, self.scope) or within(self.scope, key) for key in keys)
            and (not self.owners or owners is None or not set(self.owners).isdisjoint(owners))
        )


class Event(models.Model):
    kind = models.CharField(max_length=20, choices=Kind)
    dedupe = models.TextField()
    title = models.TextField()
    body = models.TextField(blank=True)
    path = models.TextField()
    key = models.TextField(blank=True)
    # The owner tags of the clusters concerned. Null means every owner.
    owners = models.JSONField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint("kind", "dedupe", name="one_event_a_fact")]

    def __str__(self) -> str:
        return self.title

    @property
    def link(self) -> str:
        return f"{settings.PUBLIC_URL.rstrip('/')}{self.path}"


class Delivery(Job):
    class State(models.TextChoices):
        PENDING = "pending"
        DONE = "done"
        FAILED = "failed"

    event = models.ForeignKey(Event, models.CASCADE, related_name="deliveries")
    destination = models.ForeignKey(Destination, models.CASCADE, related_name="deliveries")
    # The same on each try, so that a receiver can drop repeats.
    message_id = models.UUIDField(default=uuid.uuid4)
    state = models.CharField(max_length=10, choices=State, default=State.PENDING, db_index=True)
    attempts = models.IntegerField(default=0)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint("event", "destination", name="one_delivery_each")]

    def __str__(self) -> str:
        return f"{self.event} to {self.destination}"

    @property
    def next_attempt_at(self) -> datetime | None:
        return self.due_at if self.state == self.State.PENDING else None
