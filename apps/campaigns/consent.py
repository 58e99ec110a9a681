"""What a person decides about blockers: to waive them, or to leave their members out."""

from collections.abc import Collection
from dataclasses import dataclass

from apps.accounts.models import User
from apps.campaigns import history, plans, rules, selectors, standings
from apps.campaigns.models import Campaign
from apps.planning import wording
from apps.planning.errors import Refused
from apps.runs import clearance
from apps.runs.services import CHANGED


@dataclass(frozen=True, slots=True)
class Consent:
    """`confirmed` stands for the steps and blockers that the person was shown, if any."""

    confirmed: str = ""
    waiver: str = ""
    waive: Collection[str] | None = None  # See `clearance.select_waived_ids`.
    exclude_blocked: bool = False


def take_consent(
    campaign: Campaign, actor: User, consent: Consent, passing: Collection[str] = ()
) -> None:
    """Nobody is excluded for a cause in `passing`, which should be gone by the start."""
    steps = list(selectors.unfinished_steps(campaign))
    if consent.confirmed and consent.confirmed != rules.confirmation(steps):
        raise Refused(CHANGED)
    blockers = {step: step.unwaived_findings for step in steps if step.unwaived}
    waived_ids = clearance.select_waived_ids(
        [blocker for step_blockers in blockers.values() for blocker in step_blockers],
        waiver=consent.waiver,
        waive=consent.waive,
        exclude_blocked=consent.exclude_blocked,
    )
    for step, step_blockers in blockers.items():
        if waived := [(b.code, b.member, b.id) for b in step_blockers if b.id in waived_ids]:
            step.waived += waived
            step.waiver = f"{step.waiver} {consent.waiver} ({actor})".strip()
            step.save(update_fields=["waived", "waiver"])
            after = {"step": str(step), "blockers": waived}
            history.record(campaign, "waive", actor=actor, reason=consent.waiver, after=after)
    if consent.exclude_blocked and (blocked := selectors.blocked_members(steps, passing)):
        leave_out(campaign, blocked, actor, "It was blocked.")


def leave_out(
    campaign: Campaign, members: Collection[tuple[str, str]], actor: User, reason: str
) -> None:
    running = standings.running_keys(selectors.unfinished_steps(campaign))
    if busy := [name for name, key in members if key in running]:
        raise Refused(f"A step under way holds {wording.some(busy)}. Skip it in its run first.")
    plans.exclude(campaign, {key for _, key in members}, f"Excluded by {actor}. {reason}".strip())
    names = sorted(name for name, _ in members)
    history.record(campaign, rules.EXCLUDE, actor=actor, reason=reason, after=names)
