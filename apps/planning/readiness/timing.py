"""Whether each maintenance window opens in time."""

from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from functools import cache

from apps.planning.outcome import listed_image
from apps.planning.progress import CONSISTENT
from apps.planning.readiness.findings import BLOCK, SYNC, UNKNOWN, WARN, Problem
from apps.planning.readiness.situation import Situation, Subject
from apps.planning.windows import Span, Window

IMAGE_LIFE = timedelta(days=90)
WIDEN = "Change the cluster's maintenance window, or exclude it."


def window_too_late(situation: Situation) -> Iterator[Problem]:
    @cache
    def next_opening(window: Window) -> Span | None:
        return window.next_opening(situation.start)

    # Once a deadline has passed, refusing the upgrade would only make it later.
    deadline = situation.deadline
    deadline = deadline if deadline and deadline > situation.start else None
    for subject in situation.due:
        name = subject.name
        if subject.cluster.windows is None:
            yield Problem(UNKNOWN, "Its maintenance windows have not been read.", SYNC, name)
        if not (window := subject.cluster.window_for(situation.upgrade.type)):
            continue
        opening, expiry = next_opening(window), _expiry(situation, subject)
        expected = situation.expected_starts.get(name)
        if not opening and not window.recurrences:
            severity, fact = UNKNOWN, "cannot be checked"
        elif not opening:
            severity, fact = BLOCK, "never opens"
        elif deadline and opening.start >= deadline:
            severity, fact = BLOCK, f"next opens on {opening.start:%Y-%m-%d}, after the deadline"
        elif expiry and opening.start >= expiry:
            severity, fact = BLOCK, f"does not open before the images expire on {expiry:%Y-%m-%d}"
        elif expiry and expected and expected >= expiry:
            severity, fact = WARN, f"may not admit it before the images expire on {expiry:%Y-%m-%d}"
        else:
            continue
        message = f"Its window, “{window.description}”, {fact}."
        yield Problem(severity, message, WIDEN, name, situation.read_at.get(subject.cluster.key))


def _expiry(situation: Situation, subject: Subject) -> datetime | None:
    upgrade = situation.upgrade
    if not upgrade.images:
        # Consistent images are chosen at the start, so this is the longest that they can last.
        chosen = subject.pools and upgrade.image_selection == CONSISTENT
        return situation.start + IMAGE_LIFE if chosen else None
    images = filter(None, (listed_image(pool, upgrade) for pool in subject.pools))
    oldest = min(filter(None, (image.published for image in images)), default=None)
    return datetime.combine(oldest, time(), UTC) + IMAGE_LIFE if oldest else None
