"""How campaigns, their steps and their buckets look."""

from apps.campaigns.models import Campaign, State, Step
from apps.planning import buckets, readiness
from apps.web import planner
from apps.web.kit import cells
from apps.web.kit.statuses import ATTENTION, BAD, BUSY, DONE, IDLE, WAITING, Look

LOOKS: dict[str, Look] = {
    State.DRAFT: Look("Draft", IDLE, "pencil-square"),
    State.SCHEDULED: Look("Scheduled", WAITING, "clock"),
    State.RUNNING: Look("Running", BUSY, "arrow-path"),
    State.HELD: Look("Held", ATTENTION, "hand-raised"),
    State.PAUSED: Look("Paused", ATTENTION, "pause"),
    State.COMPLETED: Look("Completed", DONE, "check-badge"),
    State.INCOMPLETE: Look("Incomplete", BAD, "exclamation-triangle"),
    State.CANCELLED: Look("Cancelled", IDLE, "x-mark"),
    Step.State.DROPPED: Look("Dropped", IDLE, "x-mark"),
    buckets.VERIFIED: Look("Verified", DONE, "check-badge"),
    buckets.PLANNED: Look("Planned", WAITING, "clock"),
    buckets.BLOCKED: Look("Blocked", BAD, "no-symbol"),
    buckets.EXCLUDED: Look("Excluded", IDLE, "minus"),
    buckets.UNCOVERED: Look("Uncovered", ATTENTION, "exclamation-triangle"),
    buckets.UNKNOWN: Look("Unknown", IDLE, "question-mark-circle"),
}
MEANINGS = {
    buckets.VERIFIED: "At the target",
    buckets.RUNNING: "In a run now",
    buckets.PLANNED: "In a later step",
    buckets.BLOCKED: "Need a person",
    buckets.EXCLUDED: "Taken out",
    buckets.UNCOVERED: "In no step",
    buckets.UNKNOWN: "Not confirmed",
}


def campaign_look(campaign: Campaign) -> Look:
    excluded = campaign.buckets.get(buckets.EXCLUDED)
    if campaign.state == State.COMPLETED and excluded:
        return Look(f"Completed, {excluded} excluded", DONE, "check-badge")
    return LOOKS[campaign.state]


def deadline_look(campaign: Campaign) -> Look:
    if not campaign.p50:
        return Look("No date", IDLE, "question-mark-circle")
    if campaign.p50 > campaign.deadline:
        return Look("Misses the deadline", BAD, "exclamation-triangle")
    if not campaign.meets_deadline:
        return Look("May miss the deadline", ATTENTION, "exclamation-triangle")
    if campaign.state in {State.HELD, State.PAUSED}:
        return Look("In time if resumed now", ATTENTION, "clock")
    if campaign.remaining > campaign.buckets[buckets.RUNNING] + campaign.buckets[buckets.PLANNED]:
        return Look("In time, but not for every cluster", ATTENTION, "exclamation-triangle")
    return Look("In time", DONE, "check")


def readiness_look(step: Step) -> Look:
    if step.unwaived:
        return LOOKS[buckets.BLOCKED]
    if not step.fleet_id or not step.assumptions:
        return Look("Not checked", IDLE, "question-mark-circle")
    if step.waived:
        return planner.LOOKS[planner.WAIVED]
    if readiness.WARN in step.severities:
        return planner.LOOKS[readiness.WARN]
    if readiness.UNKNOWN in step.severities:
        return Look("Not all checked", IDLE, "question-mark-circle")
    return Look("Ready", DONE, "check")


def bucket_counts(campaign: Campaign) -> list[tuple[str, Look, str, int]]:
    return [
        (each, LOOKS[each], MEANINGS[each], campaign.buckets.get(each, 0))
        for each in buckets.BUCKETS
    ]


def bucket_bar(campaign: Campaign) -> str:
    counts = [(name, look, count) for name, look, _, count in bucket_counts(campaign) if count]
    label = ", ".join(f"{count} {name}" for name, _, count in counts) or "No clusters"
    return cells.bar(
        ((look.tone, count) for _, look, count in counts), campaign.cluster_count, label
    )


def step_look(step: Step) -> Look:
    return LOOKS[step.state]
