"""Where a ballot stands: its counts, its checks, and who may still vote."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.utils import timezone

from apps.accounts.models import Role, User
from apps.approvals.models import Ballot, Policy, Vote
from apps.planning import quorum
from apps.planning.documents import moment
from apps.planning.health import INCONCLUSIVE, PARTIAL, PASS
from apps.planning.ids import within

VERIFIED, NO_BLOCKER = "Earlier stages are verified", "No new blocker"
RESULT_LIFE = timedelta(minutes=3)


@dataclass(frozen=True, slots=True)
class CheckResult:
    name: str
    verdict: str
    detail: str
    at: datetime | None


@dataclass(frozen=True, slots=True)
class Tally:
    policy: Policy | None
    rule: quorum.Rule
    voters: list[str]
    automatic: bool  # Its checks decide, so it needs no vote.
    is_preapproved: bool = False

    @property
    def met(self) -> bool:
        return self.automatic or self.is_preapproved or len(self.voters) >= self.rule.approvals

    def __str__(self) -> str:
        if self.is_preapproved:
            return "approved with its campaign"
        return "automatic" if self.automatic else f"{len(self.voters)} of {self.rule.approvals}"


def check_names(policy: Policy) -> list[str]:
    built_in = {VERIFIED: policy.needs_verified, NO_BLOCKER: policy.needs_no_blocker}
    return [name for name, on in built_in.items() if on] + [
        each.name for each in policy.checks.all()
    ]


def can_override(user: User, ballot: Ballot) -> bool:
    scopes = (ballot.key, *(policy.scope for policy in ballot.governing))
    return not user.is_service and all(user.can(Role.ADMIN, scope) for scope in scopes)


@dataclass(frozen=True)
class Standing:
    ballot: Ballot

    @cached_property
    def votes(self) -> list[Vote]:
        return list(self.ballot.votes.all())

    @cached_property
    def tallies(self) -> list[Tally]:
        return [self._tally(policy) for policy in self.ballot.governing] or [self._tally(None)]

    @cached_property
    def checks(self) -> list[CheckResult]:
        names = self.ballot.check_names
        if self.ballot.kind == Ballot.Kind.GATE:
            names = [name for policy in self.ballot.governing for name in check_names(policy)]
        return [self._result(name) for name in dict.fromkeys(names)]

    @property
    def has_quorum(self) -> bool:
        return all(tally.met for tally in self.tallies)

    @property
    def passed(self) -> bool:
        return self.has_valid_override or (self.has_quorum and not self.unpassed_check)

    @property
    def overridden(self) -> bool:
        return self.ballot.overridden == self.ballot.digest

    @property
    def has_valid_override(self) -> bool:
        """Like a vote, an override counts only while its author has the role."""
        if not self.overridden:
            return False
        admin = self.ballot.overridden_by
        return admin is not None and can_override(admin, self.ballot)

    @property
    def unpassed_check(self) -> CheckResult | None:
        """The first check that prevents voting, which a partial result does not."""
        return next((check for check in self.checks if check.verdict not in {PASS, PARTIAL}), None)

    @property
    def count(self) -> str:
        """Of the policy that is furthest from its quorum, such as "1 of 2"."""
        return str(max(self.tallies, key=lambda t: (not t.met, t.rule.approvals - len(t.voters))))

    @property
    def waiting_message(self) -> str:
        return f"Waiting for approval: {self.count}. {self.ballot.why}"

    @property
    def voters(self) -> list[str]:
        return sorted({name for tally in self.tallies for name in tally.voters})

    @property
    def void_votes(self) -> list[Vote]:
        """Expired, cast for an earlier plan, or by someone who may no longer approve."""
        return [vote for vote in self.votes if vote.voter_name not in self.voters]

    @property
    def needs_ticket(self) -> bool:
        return any(each.rule.needs_ticket for each in self.tallies)

    @property
    def ticket(self) -> str:
        return next((vote.ticket for vote in reversed(self.votes) if vote.ticket), "")

    def why_not_vote(self, user: User) -> str | None:
        if self.ballot.state != Ballot.State.OPEN:
            return f"This request is already {self.ballot.state}."
        if user.username in self.voters:
            return f"You have approved this. It stands at {self.count}, and needs someone else."
        wanting = [each for each in self.tallies if not each.met] or self.tallies
        refusals = [
            quorum.why_not_eligible(
                each.rule, self._voter(user, each.policy), self.ballot.requesters
            )
            for each in wanting
        ]
        if all(refusals):
            return refusals[0]
        if check := self.unpassed_check:
            return f"The health check “{check.name}” has not passed. {check.detail}"
        return None

    def _tally(self, policy: Policy | None) -> Tally:
        rule, ballot = policy.rule if policy else quorum.Rule(), self.ballot
        votes = [
            quorum.Vote(self._voter(vote.voter, policy), vote.digest, vote.at, vote.ticket)
            for vote in self.votes
            if vote.voter
        ]
        voters = quorum.counted(
            rule, votes, digest=ballot.digest, requesters=ballot.requesters, now=timezone.now()
        )
        names = check_names(policy) if policy and ballot.kind == Ballot.Kind.GATE else []
        # After a partial result, an automatic policy needs its votes like any other policy.
        checked = bool(names) and all(self._result(name).verdict != PARTIAL for name in names)
        is_preapproved = bool(policy and policy.pk in ballot.preapproved_policy_ids)
        is_automatic = rule.automatic and checked and not ballot.needs_votes
        return Tally(policy, rule, sorted(voters), is_automatic, is_preapproved)

    def _voter(self, user: User, policy: Policy | None) -> quorum.Voter:
        # A cluster that moved to another fleet is still for its own policy's approvers to decide.
        moved = policy and not within(self.ballot.key, policy.scope)
        key = policy.scope if policy and moved else self.ballot.key
        return quorum.Voter(user.username, user.can(Role.APPROVER, key), user.is_service)

    def _result(self, name: str) -> CheckResult:
        verdict, detail, text = self.ballot.results.get(
            name, (INCONCLUSIVE, "It has not run yet.", "")
        )
        at = moment(text)
        if at and self.ballot.state in Ballot.LIVE and timezone.now() > at + RESULT_LIFE:
            verdict, detail = INCONCLUSIVE, "Its last result is too old."
        return CheckResult(name, verdict, detail, at)
