from datetime import timedelta
from functools import cached_property

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.accounts.models import User
from apps.jobs.models import Job
from apps.outbound.secrets import EncryptedText
from apps.planning import health
from apps.planning.quorum import Rule


def between(least: int, most: int) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(least), MaxValueValidator(most)]


class Check(models.Model):
    """A health check that asks something outside fleetweb."""

    class Kind(models.TextChoices):
        HTTP = "http", "HTTP probe"
        PROMETHEUS = "prometheus", "Prometheus query"

    class Comparison(models.TextChoices):
        AT_MOST = health.AT_MOST
        AT_LEAST = health.AT_LEAST

    name = models.CharField(max_length=80, unique=True)
    kind = models.CharField(max_length=12, choices=Kind)
    host = models.TextField(blank=True, editable=False)  # All that is shown of the URL.
    url = EncryptedText()
    authorization = EncryptedText(blank=True)
    expected_text = models.CharField(max_length=200, blank=True)
    query = models.CharField(max_length=4000, blank=True)
    comparison = models.CharField(max_length=10, choices=Comparison, default=Comparison.AT_MOST)
    threshold = models.FloatField(null=True, blank=True)
    period_minutes = models.IntegerField(default=10, validators=between(1, 7 * 24 * 60))

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Policy(models.Model):
    name = models.CharField(max_length=80, unique=True)
    # The key of a fleet or a subscription. Empty means everything.
    scope = models.TextField(blank=True)
    stage = models.CharField(max_length=50, blank=True)
    approvals = models.IntegerField(default=2, validators=between(1, 20))
    # By name, so that deleting a listed user never widens the policy to everyone.
    approvers = models.JSONField(default=list, blank=True)
    requester_may_approve = models.BooleanField(default=False)
    needs_ticket = models.BooleanField(default=False)
    instructions = models.CharField(max_length=2000, blank=True)
    vote_hours = models.IntegerField(default=24, validators=between(1, 90 * 24))
    approve_start = models.BooleanField(default=False)

    needs_verified = models.BooleanField(default=False)
    needs_no_blocker = models.BooleanField(default=False)
    checks = models.ManyToManyField(Check, blank=True, related_name="policies")
    automatic = models.BooleanField(default=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def rule(self) -> Rule:
        return Rule(
            name=self.name,
            approvals=self.approvals,
            approvers=frozenset(self.approvers),
            requester_may_approve=self.requester_may_approve,
            services_may_approve=False,
            needs_ticket=self.needs_ticket,
            lifetime=timedelta(hours=self.vote_hours),
            automatic=self.automatic,
        )


class Protection(models.Model):
    """A cluster that a policy covers. It stays covered when it changes group or fleet."""

    policy = models.ForeignKey(Policy, models.CASCADE, related_name="protections")
    cluster_key = models.TextField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint("policy", "cluster_key", name="protected_once")]

    def __str__(self) -> str:
        return self.cluster_key.rpartition("/")[2]


class Ballot(Job):
    """One request for approval. While it is open, a worker keeps it and its checks current."""

    class Kind(models.TextChoices):
        GATE = "gate"
        OPERATION = "operation"
        CAMPAIGN = "campaign"

    class State(models.TextChoices):
        OPEN = "open"
        APPROVED = "approved"
        REJECTED = "rejected"
        WITHDRAWN = "withdrawn"
        # A freeze stopped the gate's run. The votes are kept for when it resumes.
        SUSPENDED = "suspended"

    LIVE = (State.OPEN, State.APPROVED, State.SUSPENDED)

    kind = models.CharField(max_length=10, choices=Kind)
    # The ID of the gate, operation, batch or campaign.
    subject = models.CharField(max_length=60)
    # Whose approvers decide: usually a fleet's key.
    key = models.TextField()
    topic = models.CharField(max_length=40, blank=True, db_index=True)
    summary = models.TextField()
    why = models.TextField(blank=True)
    requesters = models.JSONField(default=list)
    # Stands for the exact plan. A vote for another digest is void.
    digest = models.CharField(max_length=64)
    policies = models.ManyToManyField(Policy, related_name="ballots")
    # Those of `policies` that approved the operation's campaign, so that only their checks remain.
    preapproved_policy_ids = models.JSONField(default=list)
    # The checks that an operation must pass. A gate must pass every check of its policies.
    check_names = models.JSONField(default=list)
    # How often it has returned to the open state, so that each time is announced.
    reopen_count = models.IntegerField(default=0)
    # Earlier approvals of the gate kept failing, so an automatic policy needs its votes.
    needs_votes = models.BooleanField(default=False)
    # By check name: its verdict, detail and time.
    results = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=10, choices=State, default=State.OPEN, db_index=True)
    closed_at = models.DateTimeField(null=True)
    closed_by = models.TextField(blank=True)
    reason = models.TextField(blank=True)
    # The plan that an admin let through without the policy, if any.
    overridden = models.CharField(max_length=64, blank=True)
    overridden_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    # The policies and counts as they stood when it closed, kept as evidence.
    record = models.JSONField(default=list)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                *("kind", "subject", "key"),
                condition=Q(state__in=["open", "approved", "suspended"]),
                name="one_ballot_a_subject",
            )
        ]

    def __str__(self) -> str:
        return self.summary

    @cached_property
    def governing(self) -> list[Policy]:
        return list(self.policies.all())


class Vote(models.Model):
    ballot = models.ForeignKey(Ballot, models.CASCADE, related_name="votes")
    voter = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    voter_name = models.CharField(max_length=150)
    digest = models.CharField(max_length=64)
    comment = models.TextField(blank=True)
    ticket = models.CharField(max_length=200, blank=True)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.voter_name} approved"
