from collections import Counter
from datetime import datetime
from functools import cached_property
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models.functions import Least
from django.utils import timezone

from apps.approvals.models import Ballot
from apps.approvals.standing import Standing
from apps.evidence.freshness import list_stale_review_findings
from apps.fleets.models import Fleet
from apps.jobs.models import Job
from apps.mirror.memory import per_version
from apps.mirror.models import Resource
from apps.planning import progress as states
from apps.planning import reasons, strategy
from apps.planning.documents import Document, dig, moment
from apps.planning.outcome import INCOMPLETE, UNVERIFIED
from apps.planning.progress import MemberProgress, Progress, Upgrade
from apps.planning.readiness import Finding, unwaived
from apps.planning.readiness.findings import get_finding_id
from apps.planning.versions import Version

# Our own two states, for a run that Azure does not have.
CREATING, NOT_CREATED = "Creating", "NotCreated"


class Run(Resource):
    fleet = models.ForeignKey(Fleet, models.CASCADE, related_name="runs")
    state = models.TextField(default=CREATING, db_index=True)
    upgrade_type = models.TextField()
    kubernetes_version = models.TextField(blank=True)
    strategy_key = models.TextField(blank=True)
    profile_key = models.TextField(blank=True)
    # How many members are in each state.
    tally = models.JSONField(default=dict)
    created_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    requested_by = models.CharField(max_length=150, blank=True)
    # Set on a catch-up run. A catch-up of a catch-up refers to the same original run.
    original_run = models.ForeignKey(
        "self", models.SET_NULL, null=True, related_name="catch_up_runs"
    )
    # Readiness and the forecast are compared with it. It never stops the run.
    deadline = models.DateTimeField(null=True)
    # Who drafted, re-planned or started its campaign. Policies treat them as its requesters.
    campaign_authors = models.JSONField(default=list)
    # The members skipped before the start, and those of them that were simply not due.
    excluded = models.JSONField(default=list)
    not_due = models.JSONField(default=list)
    outcome = models.CharField(max_length=12, blank=True)
    # Members short of the target: when the outcome was judged, and now.
    leftover_count = models.IntegerField(default=0)
    still_behind = models.IntegerField(default=0)
    blocker_count = models.IntegerField(default=0)
    # Someone has the board open, so the run is read often even while it stands still.
    watched_until = models.DateTimeField(null=True)

    class Meta:
        ordering = [models.F("created_at").desc(nulls_last=True), "-id"]

    @classmethod
    def columns(cls, document: Document) -> dict[str, Any]:
        properties = dig(document, "properties", default={})
        progress, upgrade = Progress.parse(properties), Upgrade.parse(properties)
        status = progress.status
        return {
            "document": document,
            "state": status.state,
            "upgrade_type": upgrade.type,
            "kubernetes_version": str(upgrade.version or ""),
            "strategy_key": dig(properties, "updateStrategyId", default="").lower(),
            "profile_key": dig(properties, "autoUpgradeProfileId", default="").lower(),
            "tally": dict(Counter(member.status.state for member in progress.members)),
            # Until the clusters have been read back, an end is not a success.
            "outcome": UNVERIFIED if status.state in states.ENDED else "",
            "created_at": moment(dig(document, "systemData", "createdAt")),
            "started_at": status.started_at,
            "ended_at": status.completed_at if status.state in states.ENDED else None,
        }

    @cached_property
    @per_version(most=16)
    def progress(self) -> Progress:
        return Progress.parse(self.properties)

    @cached_property
    def reasons(self) -> dict[str, reasons.Reason]:
        return reasons.reasons(self.progress, self.excluded, self.not_due)

    @cached_property
    @per_version(most=256)
    def upgrade(self) -> Upgrade:
        return Upgrade.parse(self.properties)

    @cached_property
    def reviewed(self) -> Review:
        """An empty review until a worker has made one."""
        return getattr(self, "review", None) or Review(run_id=self.pk)

    @cached_property
    def waived(self) -> set[str]:
        """The IDs of the findings that have a waiver."""
        return {get_finding_id(row.code, row.member, row.message) for row in self.waivers.all()}

    @property
    def target(self) -> str:
        """The upgrade in words, from the columns alone."""
        return str(Upgrade(self.upgrade_type, Version.parse(self.kubernetes_version)))

    @property
    def topic(self) -> str:
        return f"run:{self.pk}"

    @property
    def is_dismissible(self) -> bool:
        return self.state in states.ENDED and self.outcome in {UNVERIFIED, INCOMPLETE}

    @property
    def root_id(self) -> int:
        """The ID that an original run and all of its catch-up runs have in common."""
        return self.original_run_id or self.pk

    @property
    def stages(self) -> strategy.Stages:
        return list(dig(self.properties, "strategy", "stages", default=[]))

    @property
    def member_count(self) -> int:
        return int(sum(self.tally.values()))

    @property
    def excluded_on_purpose(self) -> list[str]:
        return sorted(set(self.excluded) - set(self.not_due))

    @property
    def failed_count(self) -> int:
        return int(self.tally.get(states.FAILED, 0))


class Review(Job):
    """What the planner last made of a run. A worker keeps it current while it is open."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="review")
    open = models.BooleanField(default=True, db_index=True)
    done_at = models.DateTimeField(null=True)

    findings = models.JSONField(default=list, encoder=DjangoJSONEncoder)
    # When the oldest cluster listing behind the findings began.
    listed_at = models.DateTimeField(null=True)
    forecast = models.JSONField(null=True, encoder=DjangoJSONEncoder)
    # When each member is expected to begin.
    starts = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    # The same, if every gate were approved and every window noticed at once.
    earliest_starts = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    launch_findings = models.JSONField(null=True, encoder=DjangoJSONEncoder)
    launch_forecast = models.JSONField(null=True, encoder=DjangoJSONEncoder)

    # By member: its result, and the facts behind it.
    verdicts = models.JSONField(default=dict)
    # The catch-up list: leftovers and excluded members that are not yet at the target.
    behind = models.JSONField(default=list)
    images_before = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"Review of {self.run}"

    @classmethod
    def request(cls, run_id: int) -> None:
        """A review that is already due keeps its lateness, however often the run changes."""
        due_at = Least("due_at", models.Value(timezone.now()))
        if not cls.objects.filter(run_id=run_id).update(open=True, due_at=due_at):
            cls.objects.get_or_create(run_id=run_id)

    @cached_property
    def readiness(self) -> list[Finding]:
        """The stored findings, with an unknown one if no worker has renewed them in time."""
        findings = [Finding(**row | {"read_at": moment(row["read_at"])}) for row in self.findings]
        # A review without a forecast had no members left to check.
        return findings + (list_stale_review_findings(self.done_at) if self.forecast else [])

    @property
    def p50(self) -> datetime | None:
        return moment(dig(self.forecast, "p50"))

    @property
    def p90(self) -> datetime | None:
        return moment(dig(self.forecast, "p90"))

    def start_of(self, member: MemberProgress) -> datetime | None:
        waiting = member.status.state in {states.NOT_STARTED, states.PENDING}
        return moment(self.starts.get(member.name)) if waiting else None

    @property
    def leftovers(self) -> list[str]:
        return sorted(name for name, (result, _) in self.verdicts.items() if result == INCOMPLETE)

    @property
    def blockers(self) -> list[Finding]:
        return unwaived(self.readiness, self.run.waived)


class Waiver(models.Model):
    """Someone chose to start in spite of this blocker."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="waivers")
    code = models.CharField(max_length=40)
    member = models.TextField(blank=True)
    message = models.TextField()
    reason = models.TextField()
    waived_by = models.CharField(max_length=150)
    at = models.DateTimeField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.code} {self.member}"


class Dismissal(models.Model):
    """Hides a run from the overview until it ends again or its outcome changes."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="dismissals")
    outcome = models.CharField(max_length=12)
    run_ended_at = models.DateTimeField(null=True)
    run_digest = models.TextField()
    reason = models.TextField()
    dismissed_by = models.CharField(max_length=150)
    dismissed_at = models.DateTimeField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Dismissal of {self.run} by {self.dismissed_by}"


class Sighting(models.Model):
    """The transitions that one reading of a run revealed. Together they are its timeline."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="sightings")
    transitions = models.JSONField(encoder=DjangoJSONEncoder)

    def __str__(self) -> str:
        return f"{len(self.transitions)} transitions"


class TimelineMessage(models.Model):
    """A distinct message of one `Sighting`, copied so that a search need not scan their JSON."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    at = models.DateTimeField()
    level = models.TextField()
    name = models.TextField(blank=True)
    text = models.TextField()

    def __str__(self) -> str:
        return self.text


class ClusterUpgrade(models.Model):
    """One member's upgrade in one run: a cluster's history, and what forecasts learn from."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="upgrades")
    member = models.TextField()
    cluster_key = models.TextField(db_index=True)
    state = models.TextField()
    # Azure's start time may include a wait. `running_at` is when we saw that wait end.
    started_at = models.DateTimeField(null=True)
    running_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        ordering = [models.F("started_at").desc(nulls_last=True), "-id"]
        constraints = [models.UniqueConstraint("run", "member", name="one_upgrade_a_member")]

    def __str__(self) -> str:
        return f"{self.member}: {self.state}"


class Gate(Resource):
    class Decision(models.TextChoices):
        APPROVED = "approved"
        REJECTED = "rejected"

    fleet = models.ForeignKey(Fleet, models.CASCADE, related_name="gates")
    run = models.ForeignKey(Run, models.CASCADE, related_name="gates")
    state = models.TextField(db_index=True)
    type = models.TextField()
    display_name = models.TextField(blank=True)
    stage = models.TextField(blank=True)
    group = models.TextField(blank=True)
    timing = models.TextField(blank=True)
    opened_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)

    # Ours. Azure knows nothing of who decided, or of rejection.
    ballot = models.ForeignKey(Ballot, models.SET_NULL, null=True, related_name="+")
    decision = models.CharField(max_length=10, choices=Decision, blank=True)
    decided_by = models.CharField(max_length=150, blank=True)
    decided_at = models.DateTimeField(null=True)
    comment = models.TextField(blank=True)
    # Completed in Azure by someone other than fleetweb, so under no policy.
    approved_outside = models.BooleanField(default=False)

    class Meta:
        ordering = ["opened_at", "id"]

    def __str__(self) -> str:
        return f"the gate {self.place}"

    @classmethod
    def columns(cls, document: Document) -> dict[str, Any]:
        properties = dig(document, "properties", default={})
        target = dig(properties, "target", "updateRunProperties", default={})
        return {
            "document": document,
            "state": dig(properties, "state", default=states.UNKNOWN),
            "type": dig(properties, "gateType", default=strategy.APPROVAL),
            "display_name": dig(properties, "displayName", default=""),
            **{name: dig(target, name, default="") for name in ("stage", "group", "timing")},
        }

    @cached_property
    def standing(self) -> Standing | None:
        """None before it has a ballot, and after that was rejected or withdrawn."""
        return Standing(self.ballot) if self.ballot and self.ballot.state in Ballot.LIVE else None

    @property
    def place(self) -> str:
        scope = f"group {self.group}" if self.group else f"stage {self.stage}"
        return f"{self.timing.lower()} {scope}"

    @property
    def title(self) -> str:
        return self.display_name or f"Gate {self.place}"

    @property
    def scheduled_for(self) -> datetime | None:
        return moment(dig(self.properties, "scheduledStartProperties", "absoluteStartTime"))
