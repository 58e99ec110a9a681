"""Whose votes count under an approval policy, and whether they are enough."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta


@dataclass(frozen=True, slots=True)
class Rule:
    """With the defaults, one approval from anyone with the role is enough, as in Azure."""

    name: str = ""
    approvals: int = 1
    approvers: frozenset[str] = frozenset()  # Empty means anyone with the role.
    requester_may_approve: bool = True
    services_may_approve: bool = True
    needs_ticket: bool = False
    lifetime: timedelta | None = None
    automatic: bool = False  # Passing health checks take the place of votes.


@dataclass(frozen=True, slots=True)
class Voter:
    name: str
    has_role: bool
    is_service: bool = False


@dataclass(frozen=True, slots=True)
class Vote:
    voter: Voter
    digest: str  # Of the plan that the voter saw.
    at: datetime
    ticket: str = ""


def why_not_eligible(rule: Rule, voter: Voter, requesters: Collection[str]) -> str | None:
    if not voter.has_role:
        return "This needs the approver role."
    if voter.is_service and not rule.services_may_approve:
        return f"The policy {rule.name} takes approvals from people, not from service accounts."
    if rule.approvers and voter.name not in rule.approvers:
        return f"The policy {rule.name} takes approvals from {', '.join(sorted(rule.approvers))}."
    if voter.name in requesters and not rule.requester_may_approve:
        return f"You asked for this, and the policy {rule.name} wants someone else to approve it."
    return None


def counted(
    rule: Rule, votes: Iterable[Vote], *, digest: str, requesters: Collection[str], now: datetime
) -> set[str]:
    """The people whose votes count now. Each counts once, however often they voted."""
    return {
        vote.voter.name
        for vote in votes
        if vote.digest == digest
        and not why_not_eligible(rule, vote.voter, requesters)
        and (vote.ticket or not rule.needs_ticket)
        and (rule.lifetime is None or now < vote.at + rule.lifetime)
    }
