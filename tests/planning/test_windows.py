from datetime import timedelta
from itertools import islice, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.planning.windows import Span, Window
from tests.planning.planner_builders import MONDAY, at, daily, saturday, window


def openings(subject, count=2, after=MONDAY):
    return [f"{span.start:%m-%d %H:%M}" for span in islice(subject.openings(after), count)]


@pytest.mark.parametrize(
    ("kind", "rule", "expected"),
    [
        ("daily", {"intervalDays": 5}, ["01-06", "01-11"]),
        ("weekly", {"intervalWeeks": 2, "dayOfWeek": "Sunday"}, ["01-17", "01-31"]),
        ("absoluteMonthly", {"intervalMonths": 1, "dayOfMonth": 31}, ["01-31", "03-31"]),
        (
            "relativeMonthly",
            {"intervalMonths": 3, "dayOfWeek": "Tuesday", "weekIndex": "Second"},
            ["01-12", "04-13"],
        ),
    ],
)
def test_a_schedule_counts_from_its_start_date(kind, rule, expected):
    subject = window({kind: rule}, startDate="2027-01-01")
    assert openings(subject) == [f"{day} 08:00" for day in expected]


def test_a_window_includes_its_opening_and_not_its_close():
    today = Span(at("01-04 08:00"), at("01-04 12:00"))
    assert daily().next_opening(today.start) == today
    assert daily().next_opening(today.end).start == at("01-05 08:00")


def test_dates_not_allowed_are_local_and_include_their_last_day():
    subject = saturday(notAllowedDates=[{"start": "2027-01-08", "end": "2027-01-09"}])
    assert subject.next_opening(MONDAY) == Span(at("01-09 15:00"), at("01-09 17:00"))


def test_the_old_form_joins_its_hours():
    subject = Window.parse({"timeInWeek": [{"day": "Tuesday", "hourSlots": [1, 2, 5]}]})
    assert openings(subject, 3) == ["01-05 01:00", "01-05 05:00", "01-12 01:00"]


@pytest.mark.parametrize("schedule", [{}, {"yearly": {"day": 1}}, {"daily": {"intervalDays": 0}}])
def test_a_schedule_that_is_not_understood_never_opens(schedule):
    assert window(schedule).next_opening(MONDAY) is None


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 7), st.integers(4, 24), st.integers(-12, 14), st.integers(0, 30_000))
def test_openings_come_in_order_and_do_not_depend_on_who_asks(days, hours, offset, minutes):
    subject = window({"daily": {"intervalDays": days}}, hours=hours, utcOffset=f"{offset:+03}:00")
    spans = list(islice(subject.openings(MONDAY), 30))
    assert all(one.start < one.end <= other.start for one, other in pairwise(spans))
    later = MONDAY + timedelta(minutes=minutes)
    assert subject.next_opening(later) == next(span for span in spans if span.end > later)
