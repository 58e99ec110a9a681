"""The approvals that a campaign waits for, though its state says that it is running."""

from dataclasses import dataclass
from datetime import datetime

from apps.accounts.models import User
from apps.approvals.selectors import requests_for
from apps.approvals.standing import Standing
from apps.campaigns import selectors
from apps.campaigns.models import Campaign, State


@dataclass(frozen=True, slots=True)
class Awaited:
    reason: str
    since: datetime | None
    approval: int | None = None
    gate: int | None = None


def waiting_for(campaign: Campaign, user: User) -> list[Awaited]:
    """Its own start, whatever a policy holds of its runs, and their gates."""
    if campaign.state == State.DRAFT or not campaign.open:
        return []
    steps = list(selectors.unfinished_steps(campaign).exclude(run=None))
    families = selectors.catch_ups([step.run for step in steps if step.run])
    topics = [run.topic for first, later in families.items() for run in (first, *later)]
    return [
        Awaited(f"Waiting for approval, {Standing(each).count}: {each}.", each.created_at, each.pk)
        for each in requests_for(user).filter(topic__in=[campaign.topic, *topics])
    ] + [
        Awaited(
            f"Waiting for approval in {each.fleet}: {each.title}.", each.opened_at, gate=each.pk
        )
        for each in selectors.open_gates(steps, user)
    ]
