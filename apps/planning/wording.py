"""Counts, durations and times, worded the same way everywhere."""

from collections.abc import Iterable
from datetime import datetime, timedelta


def count(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith(("cy", "gy", "ry")) else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def format_exact_duration(length: timedelta) -> str:
    """Format a configured value, such as a stage's wait, without rounding."""
    minutes, seconds = divmod(length.seconds, 60)
    hours, minutes = divmod(minutes, 60)
    terms = [f"{length.days} {'day' if length.days == 1 else 'days'}"] if length.days else []
    units = {"h": hours, "min": minutes, "s": seconds}
    terms += [f"{number} {unit}" for unit, number in units.items() if number]
    return " ".join(terms) or "0 s"


def duration(length: timedelta) -> str:
    """Round an estimate or an elapsed time to one unit."""
    seconds = max(0, int(length.total_seconds()))
    for size, unit, limit in ((1, "s", 90), (60, "min", 90), (3600, "h", 48)):
        if seconds < size * limit and not (unit != "h" and seconds and seconds % (size * 60) == 0):
            return f"{round(seconds / size)} {unit}"
    return f"{round(seconds / 86400)} days"


def when(at: datetime, now: datetime) -> str:
    """In the time zone of `now`, with as much of the date as is needed."""
    at = at.astimezone(now.tzinfo)
    if timedelta() <= at - now < timedelta(days=6) or at.date() == now.date():
        day = f"{at:%a}"
    else:
        day = f"{at:%a} {at.day} {at:%b}" + (f" {at.year}" if at.year != now.year else "")
    return f"{day} {at:%H:%M %Z}"


def some(names: Iterable[str], most: int = 5) -> str:
    names = sorted(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
