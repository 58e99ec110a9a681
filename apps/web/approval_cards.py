"""Everything that an approver sees about one gate or request."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.conf import settings
from django.urls import reverse

from apps.accounts.models import Role, User
from apps.approvals.models import Ballot
from apps.approvals.selectors import changes_in
from apps.approvals.standing import VERIFIED, CheckResult, Standing
from apps.campaigns.approval_steps import CampaignRequest, get_campaign_request
from apps.campaigns.selectors import campaigns_for
from apps.freezes.models import Freeze
from apps.planning import health
from apps.planning.progress import MemberProgress
from apps.runs import gate_checks, rules, selectors
from apps.runs.models import Gate, Run
from apps.web.kit import statuses
from apps.web.kit.statuses import Look
from apps.web.planner import Grid, findings_grid

VERDICTS = {
    health.PASS: Look("Pass", statuses.DONE, "check"),
    health.PARTIAL: Look("Partly checked", statuses.ATTENTION, "question-mark-circle"),
    health.FAIL: Look("Fail", statuses.BAD, "x-mark"),
    health.INCONCLUSIVE: Look("Inconclusive", statuses.ATTENTION, "question-mark-circle"),
}


@dataclass(frozen=True)
class Card:
    user: User
    title: str
    key: str
    standing: Standing | None  # None for the moment before a gate has its ballot.
    gate: Gate | None = None
    run: Run | None = None
    freezes: list[Freeze] | None = None  # Those in force, if the caller has them.

    @classmethod
    def of_gate(cls, gate: Gate, user: User, freezes: list[Freeze] | None = None) -> Card:
        return cls(user, gate.title, gate.key, gate.standing, gate, gate.run, freezes)

    @classmethod
    def of_ballot(cls, ballot: Ballot, user: User) -> Card:
        kind, _, pk = ballot.topic.partition(":")
        run = Run.objects.filter(pk=pk).first() if kind == "run" else None
        return cls(user, ballot.summary, ballot.key, Standing(ballot), run=run)

    @property
    def slug(self) -> str:
        return f"gate-{self.gate.pk}" if self.gate else f"request-{self.pk}"

    @property
    def pk(self) -> int:
        return self.gate.pk if self.gate else self.standing.ballot.pk if self.standing else 0

    @property
    def routes(self) -> dict[str, str]:
        noun = "gate" if self.gate else "request"
        return {action: f"{action}_{noun}" for action in ("approve", "reject", "override")}

    @cached_property
    def url(self) -> str:
        kind, _, pk = (self.standing.ballot.topic if self.standing else "").partition(":")
        if self.run:
            return reverse("run", args=[self.run.pk])
        if kind == "campaign" and not campaigns_for(self.user).filter(pk=pk).exists():
            return reverse("approvals")
        return reverse(kind, args=[pk]) if kind in {"cluster", "campaign"} else reverse("approvals")

    @cached_property
    def why_not_vote(self) -> str | None:
        if settings.READ_ONLY:
            return "This fleetweb is read-only."
        if self.gate and (
            refusal := rules.why_not_decide(self.gate)
            or rules.why_frozen(self.gate.run, self.freezes)
        ):
            return refusal
        if not self.user.can(Role.APPROVER, self.key):
            return "This needs the approver role."
        return self.standing.why_not_vote(self.user) if self.standing else None

    @property
    def undecided(self) -> bool:
        return not (self.gate and self.gate.decision) and not settings.READ_ONLY

    @property
    def may_reject(self) -> bool:
        return self.undecided and self.user.can(Role.APPROVER, self.key)

    @property
    def may_override(self) -> bool:
        governed = self.standing and self.standing.ballot.governing
        return bool(self.undecided and governed and self.user.can(Role.ADMIN, self.key))

    @cached_property
    def release(self) -> selectors.Release | None:
        return selectors.released_by(self.gate) if self.gate else None

    @property
    def members(self) -> list[MemberProgress]:
        if self.release:
            return self.release.members
        return selectors.still_to_upgrade(self.run) if self.run else []

    @cached_property
    def campaign_request(self) -> CampaignRequest | None:
        return get_campaign_request(self.standing.ballot) if self.standing else None

    @cached_property
    def changes(self) -> list[str]:
        lines = changes_in(self.standing.ballot) if self.standing else []
        return [] if lines == [self.title] else lines

    @property
    def earliest_start(self) -> datetime | None:
        return gate_checks.earliest_start(self.gate) if self.gate else None

    @property
    def earlier(self) -> tuple[Look, str] | None:
        if not self.gate:
            return None
        verdict, detail = gate_checks.earlier_stages(self.gate)
        return VERDICTS[verdict], detail

    @property
    def checks_earlier(self) -> bool:
        """Whether one of the health checks already says the same."""
        return any(check.name == VERIFIED for _, check in self.checks)

    @cached_property
    def readiness(self) -> Grid | None:
        run = self.run
        return (
            findings_grid(run.reviewed.readiness, run.waived)
            if run and run.reviewed.done_at
            else None
        )

    @property
    def fresh(self) -> bool:
        return not self.gate or gate_checks.checked_since_opening(self.gate)

    @property
    def checks(self) -> list[tuple[Look, CheckResult]]:
        return (
            [(VERDICTS[each.verdict], each) for each in self.standing.checks]
            if self.standing
            else []
        )
