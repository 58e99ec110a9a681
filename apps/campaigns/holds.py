"""The two ways in which a step does not move: it waits, or it needs a person."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.utils import timezone

from apps.evidence.survey import survey

PATIENCE = timedelta(minutes=10)
REPLAN = "Re-plan the campaign, check the new steps, then resume."


class Wait(Exception):
    pass


class Hold(Exception):
    def __init__(self, reason: str, remedy: str, members: Collection[str] = ()) -> None:
        self.reason, self.remedy, self.members = reason, remedy, sorted(members)


def require_reads(keys: Collection[str], since: datetime) -> None:
    known = survey(keys)
    if known.read_since(since):
        return
    known.ask_for_reads_since(since)
    for listing in known.listings:
        failing = listing.error and listing.failed_at and listing.failed_at >= since
        if failing and timezone.now() > since + PATIENCE:
            raise Hold(
                f"Its clusters cannot be read. {listing.error}",
                "See the sync page, and resume once Azure can be read.",
            )
    raise Wait
