"""Properties of the `startDate` that is sent in place of a past one."""

from datetime import UTC, date, datetime, timedelta
from itertools import islice, takewhile

from hypothesis import given, settings
from hypothesis import strategies as st

from apps.planning.window_start import (
    CLOCK_TOLERANCE,
    find_dropped_opening,
    has_equivalent_start_date,
    rebase_start_date,
    replace_start_date,
)
from apps.planning.windows import DAYS, WEEK_INDEXES, Window, fixed_zone

WEEKDAYS = st.sampled_from(DAYS)
RULES = {
    "daily": {"intervalDays": st.integers(1, 7)},
    "weekly": {"intervalWeeks": st.integers(1, 4), "dayOfWeek": WEEKDAYS},
    "absoluteMonthly": {"intervalMonths": st.integers(1, 6), "dayOfMonth": st.integers(1, 31)},
    "relativeMonthly": {
        "intervalMonths": st.integers(1, 6),
        "dayOfWeek": WEEKDAYS,
        "weekIndex": st.sampled_from(list(WEEK_INDEXES)),
    },
}


@st.composite
def draw_edit(draw):
    """Return window properties and a send time, often near the start date or a month's end."""
    today = draw(st.dates(date(2027, 1, 1), date(2028, 12, 31)))
    month_start = today.replace(day=1)
    today = draw(st.sampled_from([today, month_start, month_start - timedelta(days=1)]))
    minute = draw(st.integers(0, 1439) | st.just(1438))
    now = datetime(today.year, today.month, today.day, tzinfo=UTC) + timedelta(minutes=minute)
    kind = draw(st.sampled_from(list(RULES)))
    age_days = draw(st.integers(-3, 3) | st.integers(-60, 900))
    window = {
        "schedule": {kind: draw(st.fixed_dictionaries(RULES[kind]))},
        "startDate": str(today - timedelta(days=age_days)),
        "startTime": f"{draw(st.integers(0, 23)):02}:30",
        "durationHours": draw(st.integers(4, 24)),
        "utcOffset": draw(st.sampled_from(["+00:00", "-14:00", "-08:00", "+05:30", "+14:00"])),
    }
    return {"maintenanceWindow": window}, now


def get_zone(properties):
    return fixed_zone(properties["maintenanceWindow"]["utcOffset"])


def store_in_azure(properties, current_date):
    """Apply AKS's rule: reject a past `startDate`, and default an omitted one."""
    start_date = properties["maintenanceWindow"].get("startDate", str(current_date))
    assert date.fromisoformat(start_date) >= current_date
    return replace_start_date(properties, date.fromisoformat(start_date))


def list_openings(properties, now):
    openings = Window.parse(properties).openings(now)
    return list(takewhile(lambda span: span.start < now + timedelta(days=400), openings))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(draw_edit())
def test_rebase_preserves_future_openings(edit):
    properties, now = edit
    local_date = now.astimezone(get_zone(properties)).date()

    stored = store_in_azure(rebase_start_date(properties, now), local_date)

    expected = list_openings(properties, now)
    if dropped := find_dropped_opening(properties, now):
        assert dropped == expected.pop(0)
        is_in_progress = dropped.start <= now
        dates = {local_date, now.date(), (now + CLOCK_TOLERANCE).date()}
        dates.add((now + CLOCK_TOLERANCE).astimezone(get_zone(properties)).date())
        assert is_in_progress or len(dates) > 1
    assert list_openings(stored, now) == expected


@settings(derandomize=True, deadline=None, max_examples=300)
@given(draw_edit(), st.booleans(), st.booleans(), st.integers(0, 72))
def test_rebase_keeps_phase_whichever_date_azure_uses(edit, uses_utc, is_late, confirm_hours):
    properties, now = edit
    arrival = now + CLOCK_TOLERANCE * is_late
    current_date = arrival.astimezone(UTC if uses_utc else get_zone(properties)).date()

    stored = store_in_azure(rebase_start_date(properties, now), current_date)

    assert set(list_openings(stored, now)) <= set(list_openings(properties, now))
    later = now + timedelta(days=2)
    assert list_openings(stored, later) == list_openings(properties, later)
    assert has_equivalent_start_date(stored, properties, arrival + timedelta(hours=confirm_hours))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(draw_edit(), st.integers(-40, 40))
def test_start_date_with_other_openings_is_not_equivalent(edit, shift_days):
    expected, now = edit
    actual = replace_start_date(expected, now.date() + timedelta(days=shift_days))

    later = now + timedelta(days=2)
    actual_openings, expected_openings = (
        list(islice(Window.parse(properties).openings(later), 3))
        for properties in (actual, expected)
    )
    if actual_openings != expected_openings:
        assert not has_equivalent_start_date(actual, expected, now)
