from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.accounts.models import User
from apps.jobs.models import Job
from apps.planning.ids import ResourceId


class Operation(Job):
    class State(models.TextChoices):
        PENDING = "pending"
        DONE = "done"
        FAILED = "failed"

    class Lane(models.IntegerChoices):
        """Each lane has its own slots, so a stop never queues behind other work."""

        STOP = 0
        RUNS = 1
        ESTATE = 2

    class WaitingFor(models.TextChoices):
        APPROVAL = "approval"
        FREEZE = "freeze"
        CAMPAIGN = "campaign"

    kind = models.CharField(max_length=40)
    resource_id = models.TextField()
    key = models.TextField(db_index=True)
    # What it belongs to, such as `run:12` for the approval of one of that run's gates.
    topic = models.CharField(max_length=40, blank=True, db_index=True)
    # Tells apart operations of one kind that may be pending on one resource together.
    variant = models.TextField(blank=True)
    summary = models.TextField()
    # The requester's own words, which approvers are shown.
    reason = models.TextField(blank=True)
    payload = models.JSONField(default=dict)
    lane = models.SmallIntegerField(choices=Lane)
    # Shared by the operations of one bulk action.
    batch = models.UUIDField(null=True, db_index=True)
    actor = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    actor_name = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=10, choices=State, default=State.PENDING, db_index=True)
    # Why it failed, or while it is pending, what holds it up.
    error = models.TextField(blank=True)
    # Authorization said to wait, so it neither takes a slot nor blocks later operations.
    held = models.BooleanField(default=False)
    waiting_for = models.CharField(max_length=10, choices=WaitingFor, blank=True)
    finished_at = models.DateTimeField(null=True)
    result = models.JSONField(default=dict)

    # Where the current step stands, so that another worker can resume it.
    step = models.SmallIntegerField(default=0)
    sends = models.SmallIntegerField(default=0)
    sent_at = models.DateTimeField(null=True)
    # Some try got no clear answer, so Azure may have acted on it.
    unanswered = models.BooleanField(default=False)
    accepted = models.BooleanField(default=False)
    poll_url = models.TextField(blank=True)
    seen = models.JSONField(default=dict)
    # Consecutive attempts that ended in an unexpected exception.
    exception_count = models.SmallIntegerField(default=0)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                "key", "kind", "variant", condition=Q(state="pending"), name="never_twice"
            )
        ]

    def __str__(self) -> str:
        return self.summary

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet[Operation]:
        """A fleet's operator may have changed a cluster that lies outside their own scopes."""
        return cls.objects.filter(user.reach() | Q(actor=user)).defer("payload")

    @property
    def arm_id(self) -> ResourceId:
        return ResourceId(self.resource_id)

    @property
    def is_pending(self) -> bool:
        return self.state == self.State.PENDING
