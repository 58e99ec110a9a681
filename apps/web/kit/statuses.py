"""Every status is a colour, an icon and a word, declared together."""

from dataclasses import dataclass
from functools import cache

import heroicons
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from apps.planning import progress as states
from apps.planning.outcome import INCOMPLETE, VERIFIED
from apps.runs.models import Run

DONE, BUSY, WAITING, ATTENTION, BAD, IDLE = "done", "busy", "waiting", "attention", "bad", "idle"


@dataclass(frozen=True, slots=True)
class Look:
    word: str
    tone: str
    icon: str

    def __html__(self) -> SafeString:
        return format_html(
            '<span class="status {}">{}{}</span>', self.tone, icon(self.icon), self.word
        )

    __str__ = __html__


LOOKS = {
    "NotStarted": Look("Not started", IDLE, "minus"),
    "Running": Look("Running", BUSY, "arrow-path"),
    "Pending": Look("Pending", WAITING, "clock"),
    "Stopping": Look("Stopping", ATTENTION, "pause"),
    "Stopped": Look("Stopped", ATTENTION, "stop"),
    "Failed": Look("Failed", BAD, "x-mark"),
    "Canceled": Look("Cancelled", BAD, "x-mark"),
    "Skipped": Look("Skipped", IDLE, "forward"),
    "Completed": Look("Completed", DONE, "check"),
    "Succeeded": Look("Ready", DONE, "check"),
    "NotCreated": Look("Not created", BAD, "x-mark"),
    "pending": Look("Pending", BUSY, "arrow-path"),
    "done": Look("Done", DONE, "check"),
    "failed": Look("Failed", BAD, "x-mark"),
    **{
        state: Look(state, BUSY, "arrow-path")
        for state in (
            *("Creating", "Updating", "Upgrading", "Deleting", "Joining", "Leaving"),
            *("Accepted", "InProgress", "Scaling", "Starting", "UpgradingNodeImageVersion"),
        )
    },
}
GONE = Look("Deleted in Azure", IDLE, "trash")
LEFT_BEHIND = Look("Left behind", BAD, "exclamation-triangle")
SLOW = Look("Unusually slow", ATTENTION, "clock")
BLOCKED = Look("Blocked", BAD, "no-symbol")
TILE_LOOKS = (LEFT_BEHIND, SLOW, BLOCKED)
NEEDS_APPROVAL = Look("Needs approval", ATTENTION, "hand-raised")


def look(state: str | None) -> Look:
    return LOOKS.get(state or "") or Look(state or "Unknown", ATTENTION, "question-mark-circle")


def part_look(state: str, short: int) -> Look:
    """Azure calls a part Completed even when members of it failed or were left behind."""
    if state == states.COMPLETED and short:
        return Look(f"Completed, {short} behind", BAD, "exclamation-triangle")
    return look(state)


def run_look(run: Run) -> Look:
    if run.gone_at and run.changed_at:
        return GONE
    if run.state in states.MOVING and run.blocker_count:
        return Look(f"{look(run.state).word}, blocker ahead", BAD, "exclamation-triangle")
    if run.state not in states.FINISHED:
        return look(run.state)
    if run.outcome == INCOMPLETE:
        tone = BAD if run.still_behind else ATTENTION
        return Look(f"Incomplete: {run.leftover_count} left", tone, "exclamation-triangle")
    if run.outcome != VERIFIED:
        failed = f", {run.failed_count} failed" if run.failed_count else ""
        return Look(f"Ended{failed}, not verified", ATTENTION, "question-mark-circle")
    if run.failed_count:
        return Look(f"Verified, {run.failed_count} reported failed", ATTENTION, "check-badge")
    excluded = len(run.excluded_on_purpose)
    return Look(f"Verified, {excluded} excluded" if excluded else "Verified", DONE, "check-badge")


@cache
def icon(name: str) -> SafeString:
    return mark_safe(heroicons._render_icon("micro", name, 16, {"class": "icon"}))
