"""Choosing a maintenance window's `startDate` at send time.

AKS rejects a `startDate` in the past and sets an omitted one to the current date. The interval is
counted from `startDate`, so replacing it must preserve the phase of the schedule. AKS does not
document whether its current date is in UTC or in the window's offset, so both are allowed for.
"""

from datetime import UTC, date, datetime, time, timedelta

from apps.planning.documents import Document
from apps.planning.window_rules import Schedule
from apps.planning.windows import Recurrence, Span, Window

# Latency or clock skew may put the request after midnight for AKS.
CLOCK_TOLERANCE = timedelta(minutes=5)


def rebase_start_date(properties: Document, now: datetime) -> Document:
    """Return `properties` with a `startDate` that AKS accepts at `now`, or with none."""
    schedule = Schedule.of(properties)
    if not schedule or not schedule.start_date:
        return properties
    recurrence = _parse_recurrence(properties)
    current_dates = {
        instant.astimezone(zone).date()
        for instant in (now, now + CLOCK_TOLERANCE)
        for zone in (UTC, recurrence.zone)
    }
    earliest_date = max(*current_dates, min(current_dates) + timedelta(days=1))
    if schedule.start_date >= earliest_date:
        return properties

    # An explicit date states the phase exactly, but drops an opening that is due today.
    local_date = now.astimezone(recurrence.zone).date()
    explicit_date = _find_opening_date(recurrence, earliest_date)
    opens_today = _find_opening_date(recurrence, local_date) < explicit_date
    default_opening_dates = {
        _find_opening_date(_parse_recurrence(replace_start_date(properties, default)), local_date)
        for default in current_dates
    }
    default_keeps_phase = all(
        _find_opening_date(recurrence, opening_date) == opening_date
        for opening_date in default_opening_dates
    )
    omit = default_keeps_phase and (opens_today or schedule.interval == 1)
    return replace_start_date(properties, None if omit else explicit_date)


def replace_start_date(properties: Document, start_date: date | None) -> Document:
    window = {**properties["maintenanceWindow"]}
    window.pop("startDate", None)
    if start_date:
        window["startDate"] = start_date.isoformat()
    return {**properties, "maintenanceWindow": window}


def find_dropped_opening(properties: Document, now: datetime) -> Span | None:
    """Return the current or next opening, if sending `properties` at `now` would remove it."""
    window, rebased = Window.parse(properties), rebase_start_date(properties, now)
    if rebased == properties:
        return None
    if not _get_start_date(rebased):
        rebased = replace_start_date(rebased, now.astimezone(window.recurrences[0].zone).date())
    opening = window.next_opening(now)
    return None if Window.parse(rebased).next_opening(now) == opening else opening


def has_equivalent_start_date(actual: Document, expected: Document, now: datetime) -> bool:
    """Whether `actual` has the `startDate` that sending `expected` gives, or an equivalent."""
    if not _get_start_date(expected):
        return True
    if not (actual_date := _get_start_date(actual)):
        return False
    recurrence = _parse_recurrence(expected)
    local_date = now.astimezone(recurrence.zone).date()
    # Azure may have defaulted it to the UTC date, which can be one day after `local_date`.
    sent_date = _get_start_date(rebase_start_date(expected, now)) or now.astimezone(UTC).date()
    actual_recurrence = _parse_recurrence(replace_start_date(expected, actual_date))
    since = actual_date if actual_date == sent_date > local_date else local_date
    return _find_opening_date(actual_recurrence, since) == _find_opening_date(recurrence, since)


def _get_start_date(properties: Document) -> date | None:
    schedule = Schedule.of(properties)
    return schedule.start_date if schedule else None


def _parse_recurrence(properties: Document) -> Recurrence:
    return Window.parse(properties).recurrences[0]


def _find_opening_date(recurrence: Recurrence, since: date) -> date:
    """Return the first local date from `since` on which `recurrence` opens, blocked or not."""
    midnight = datetime.combine(since, time(), recurrence.zone)
    opening = next(span for span in recurrence.spans(midnight) if span.start >= midnight)
    return opening.start.astimezone(recurrence.zone).date()
