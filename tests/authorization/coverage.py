"""Counts that show what the sequences exercised."""

from collections import Counter

from django.utils import timezone

from apps.operations.models import Operation
from tests.authorization.oracle.origins import get_campaign, get_initial_write
from tests.authorization.oracle.state import get_policies, get_state


def count_coverage(session, steps):
    history = session.history
    counts = Counter(["sequences", *(f"action {step.action}" for step in steps)]) + session.counts
    for kind, state in Operation.objects.values_list("kind", "state"):
        counts[f"operation {kind} {state}"] += 1
    counts["votes"] = sum(not vote.is_override for vote in history.votes)
    counts["overrides"] = sum(vote.is_override for vote in history.votes)
    freezes = get_state(history, timezone.now()).frozen
    counts["freezes that took effect"] = sum(map(bool, freezes.values()))
    for upgrade in history.upgrades:
        counts["upgrades"] += 1
        if get_policies(history, upgrade.cluster, upgrade.time):
            counts["protected upgrades"] += 1
            counts[f"protected upgrades {_describe_route(history, upgrade)}"] += 1
    return counts


def _describe_route(history, upgrade):
    if not upgrade.run:
        return "of a Nexus cluster"
    if get_initial_write(history, upgrade).path == upgrade.profile:
        return "by a profile"
    if get_campaign(upgrade.run):
        return "by a campaign"
    if not upgrade.gates:
        return "without a gate"
    is_approved = any(gate.state == "Completed" for gate in upgrade.gates)
    return "after an approved gate" if is_approved else "after a skipped gate"
