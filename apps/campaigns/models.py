from datetime import datetime
from functools import cached_property

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from apps.accounts.models import User
from apps.clusters.models import Cluster
from apps.fleets.models import Fleet
from apps.jobs.models import Job
from apps.operations.models import Operation
from apps.planning import buckets
from apps.planning.burndown import Point
from apps.planning.documents import moment
from apps.planning.progress import Upgrade
from apps.planning.readiness import BLOCK, Finding
from apps.planning.versions import Version
from apps.runs.models import Run
from apps.strategies.models import Strategy


class State(models.TextChoices):
    DRAFT = "draft"
    SCHEDULED = "scheduled"
    RUNNING = "running"
    HELD = "held"
    PAUSED = "paused"
    COMPLETED = "completed"
    INCOMPLETE = "incomplete"
    CANCELLED = "cancelled"


LAUNCHING = (State.RUNNING, State.HELD)
LIVE = (*LAUNCHING, State.SCHEDULED, State.PAUSED)


class Campaign(Job):
    name = models.CharField(max_length=100)
    kubernetes_version = models.CharField(max_length=20)
    deadline = models.DateTimeField()
    control_planes_first = models.BooleanField(default=False)
    nexus_clusters = models.ManyToManyField(Cluster, related_name="+")
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=12, choices=State, default=State.DRAFT)
    # Workers launch in this person's name.
    started_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    start_at = models.DateTimeField(null=True)
    # Names of the users who moved `start_at` earlier.
    edited_by = models.JSONField(default=list)
    ended_at = models.DateTimeField(null=True)
    # A worker still follows it.
    open = models.BooleanField(default=True, db_index=True)

    planned_at = models.DateTimeField(default=timezone.now)
    # By cluster key: who excluded it and why; the bucket and reason of one that has no step.
    exclusions = models.JSONField(default=dict)
    asides = models.JSONField(default=dict)

    # Rises with every change of plan or state, so that a slow forecast of the old one is dropped.
    revision = models.IntegerField(default=0)
    forecast_revision = models.IntegerField(null=True)
    forecast_at = models.DateTimeField(null=True)
    p50 = models.DateTimeField(null=True)
    p90 = models.DateTimeField(null=True)
    limit = models.TextField(blank=True)
    expected_line = models.JSONField(default=list, encoder=DjangoJSONEncoder)
    actual_line = models.JSONField(default=list, encoder=DjangoJSONEncoder)
    buckets = models.JSONField(default=dict)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @property
    def topic(self) -> str:
        return f"campaign:{self.pk}"

    @property
    def target(self) -> Version:
        return _version(self.kubernetes_version)

    @property
    def requesters(self) -> set[str]:
        """Names of the users who drafted, re-planned or started it, or moved its start earlier."""
        return {self.created_by, str(self.started_by or ""), *self.edited_by} - {""}

    @property
    def cluster_count(self) -> int:
        return int(sum(self.buckets.values()))

    @property
    def remaining(self) -> int:
        return buckets.remaining(self.buckets)

    @property
    def meets_deadline(self) -> bool | None:
        """Nine times in ten, for the clusters that have steps. None with no forecast."""
        return self.p90 <= self.deadline if self.p90 else None

    @property
    def actual(self) -> list[Point]:
        return _points(self.actual_line)

    @property
    def expected(self) -> list[Point]:
        return _points(self.expected_line)

    def touch(self) -> None:
        """Save a change to this locked row, and have a worker look at it."""
        self.revision += 1
        self.open, self.due_at = True, timezone.now()
        if not self.lease:
            self.held_until = self.due_at
        self.save()


class Part(models.Model):
    """A fleet in a campaign, with the strategy that its runs follow."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="parts")
    fleet = models.ForeignKey(Fleet, models.PROTECT, related_name="+")
    strategy = models.ForeignKey(Strategy, models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint("campaign", "fleet", name="a_fleet_once")]

    def __str__(self) -> str:
        return self.fleet.name


class Step(models.Model):
    """One run of a fleet, or one upgrade of a Nexus cluster. It is launched at most once."""

    class State(models.TextChoices):
        PLANNED = "planned"
        RUNNING = "running"
        HELD = "held"
        VERIFIED = "verified"
        DROPPED = "dropped"

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="steps")
    fleet = models.ForeignKey(Fleet, models.PROTECT, null=True, related_name="+")
    strategy = models.ForeignKey(Strategy, models.PROTECT, null=True, related_name="+")
    nexus_cluster = models.ForeignKey(Cluster, models.PROTECT, null=True, related_name="+")
    upgrade_type = models.CharField(max_length=20)
    kubernetes_version = models.CharField(max_length=20)
    # What was confirmed: by member name, its cluster's key and its seat in these stages.
    members = models.JSONField(default=dict)
    seats = models.JSONField(default=dict)
    stages = models.JSONField(default=list)
    # `Campaign.exclusions` as it was when the step was launched.
    exclusions = models.JSONField(default=dict)
    # The blockers that a person waived, each as a code, a member and an ID, and their reasons.
    waived = models.JSONField(default=list)
    waiver = models.TextField(blank=True)

    state = models.CharField(max_length=10, choices=State, default=State.PLANNED)
    # When its turn came, or a person last let it go on. It acts only on reads made since.
    released_at = models.DateTimeField(null=True)
    run = models.OneToOneField(Run, models.PROTECT, null=True, related_name="+")
    operation = models.OneToOneField(Operation, models.PROTECT, null=True, related_name="+")
    # While it is held: why, what to do, and the members at fault.
    reason = models.TextField(blank=True)
    remedy = models.TextField(blank=True)
    stuck = models.JSONField(default=list)

    findings = models.JSONField(default=list, encoder=DjangoJSONEncoder)
    # For pages that poll: the severities found, and each blocker's code, member and ID.
    severities = models.JSONField(default=list)
    blockers = models.JSONField(default=list)
    expected_start = models.DateTimeField(null=True)
    p50 = models.DateTimeField(null=True)
    p90 = models.DateTimeField(null=True)
    assumptions = models.JSONField(default=list)
    # What limits this step's finish, or why it has no date.
    limit = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.fleet or self.nexus_cluster}: {self.upgrade}"

    @property
    def version(self) -> Version:
        return _version(self.kubernetes_version)

    @property
    def upgrade(self) -> Upgrade:
        return Upgrade(self.upgrade_type, self.version)

    @property
    def is_unfinished(self) -> bool:
        return self.state in UNFINISHED

    @property
    def launched(self) -> bool:
        return bool(self.run_id or self.operation_id)

    @property
    def waived_causes(self) -> set[str]:
        """The IDs of the findings that have a waiver."""
        return {_get_blocker_id(*entry) for entry in self.waived}

    @property
    def unwaived_ids(self) -> set[str]:
        return set(self._unwaived_by_id)

    @property
    def unwaived(self) -> set[tuple[str, str | None]]:
        """The code and member of each blocker that has no waiver."""
        return set(self._unwaived_by_id.values())

    @property
    def unwaived_findings(self) -> list[Finding]:
        """Loads `findings`, which is large."""
        unwaived_ids = self.unwaived_ids
        return [f for f in self.readiness if f.severity == BLOCK and f.id in unwaived_ids]

    @property
    def _unwaived_by_id(self) -> dict[str, tuple[str, str | None]]:
        waived_ids = self.waived_causes
        return {
            blocker_id: (code, member)
            for code, member, *stored_id in self.blockers
            if (not member or member in self.members)
            and (blocker_id := _get_blocker_id(code, member, *stored_id)) not in waived_ids
        }

    @cached_property
    def readiness(self) -> list[Finding]:
        return [Finding(**each | {"read_at": moment(each["read_at"])}) for each in self.findings]


UNFINISHED = (Step.State.PLANNED, Step.State.RUNNING, Step.State.HELD)


class Standing(models.Model):
    """The bucket of one cluster in scope."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="standings")
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+")
    fleet = models.ForeignKey(Fleet, models.CASCADE, null=True, related_name="+")
    name = models.TextField()
    bucket = models.CharField(max_length=10, choices=[(each, each) for each in buckets.BUCKETS])
    note = models.TextField(blank=True)

    class Meta:
        ordering = ["name", "id"]
        constraints = [models.UniqueConstraint("campaign", "cluster", name="one_bucket_a_cluster")]

    def __str__(self) -> str:
        return f"{self.name}: {self.bucket}"


class Feed(models.Model):
    """The hash of the secret in a user's calendar address."""

    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Calendar feed of {self.user}"


def _version(text: str) -> Version:
    version = Version.parse(text)
    assert version
    return version


def _points(line: list[tuple[datetime | str, int]]) -> list[Point]:
    return [Point(datetime.fromisoformat(str(at)), count) for at, count in line]


def _get_blocker_id(code: str, member: str | None, stored_id: str = "") -> str:
    """An entry from an earlier release has no ID, so it matches only by its code and member."""
    return stored_id or f"{code}:{member or ''}"
