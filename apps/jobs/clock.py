"""Stored times that lie in the future, because the system clock has stepped back."""

from datetime import datetime, timedelta

from django.core.cache import cache
from django.db.models import Q
from django.utils import timezone

# The clocks of two hosts may differ by this much.
SKEW_TOLERANCE = timedelta(seconds=5)


def get_future_threshold() -> datetime:
    """A past event with a later time than this was recorded before the clock stepped back."""
    return timezone.now() + SKEW_TOLERANCE


def is_in_future(recorded_at: datetime) -> bool:
    return recorded_at > get_future_threshold()


def is_newer(recorded_at: datetime | None, *, than: datetime) -> bool:
    return recorded_at is not None and recorded_at > than and not is_in_future(recorded_at)


def match_newer(field: str, *, than: datetime) -> Q:
    """`is_newer` as a filter on `field`."""
    return Q((f"{field}__gt", than), (f"{field}__lte", get_future_threshold()))


def claim_interval(name: str, seconds: int) -> bool:
    """Return True for one caller with this `name` in every `seconds`.

    Cache entries expire by the system clock, so a claim from before a step is replaced.
    """
    key, now = f"claimed:{name}", timezone.now()
    if cache.add(key, now, seconds):
        return True
    if is_in_future(cache.get(key, now)):
        cache.set(key, now, seconds)
        return True
    return False
