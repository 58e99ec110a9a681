from datetime import UTC, date, datetime, timedelta
from itertools import islice, pairwise, takewhile
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from apps.planning.freezes import PERIODS, Schedule, merged
from apps.planning.windows import Span

OSLO = ZoneInfo("Europe/Oslo")
moments = st.datetimes(datetime(2026, 1, 1), datetime(2029, 1, 1), timezones=st.just(UTC))
spans = st.builds(lambda at, h: Span(at, at + timedelta(hours=h)), moments, st.integers(2, 20))
schedules = st.builds(
    Schedule,
    spans,
    st.sampled_from([OSLO, ZoneInfo("America/Santiago"), ZoneInfo("Australia/Lord_Howe")]),
    st.sampled_from(list(PERIODS)),
    st.integers(1, 4),
)


def in_oslo(start, end, repeat, **more):
    first = (datetime.fromisoformat(at).replace(tzinfo=OSLO).astimezone(UTC) for at in (start, end))
    schedule = Schedule(Span(*first), OSLO, repeat, **more)
    return list(islice(schedule.occurrences(schedule.first.start), 3))


@settings(deadline=None, max_examples=60)
@given(schedules, moments)
def test_jumping_ahead_finds_what_counting_from_the_start_finds(schedule, after):
    counted = (each for each in schedule.occurrences(schedule.first.start) if each.end > after)
    found = list(islice(schedule.occurrences(after), 3))

    assert found == list(islice(counted, 3))
    assert all(a.start < a.end <= b.start for a, b in pairwise(found))


@settings(deadline=None, max_examples=60)
@given(schedules, st.integers(1, 200))
def test_none_begins_after_the_last_day(schedule, days):
    until = schedule.first.start.date() + timedelta(days)
    bounded = Schedule(schedule.first, schedule.zone, schedule.repeat, schedule.every, until)
    endless = schedule.occurrences(schedule.first.start)
    found = list(takewhile(lambda each: each.end <= bounded.last_end, endless))

    assert list(bounded.occurrences(schedule.first.start)) == found
    assert found[-1].start.astimezone(schedule.zone).date() <= until


@settings(deadline=None, max_examples=60)
@given(st.lists(spans))
def test_merging_keeps_every_span_and_invents_no_edge(given_spans):
    joined = merged(given_spans)

    assert all(a.end < b.start for a, b in pairwise(joined))
    assert all(any(j.start <= s.start and s.end <= j.end for j in joined) for s in given_spans)
    assert {each.end for each in joined} <= {each.end for each in given_spans}


def test_a_weekend_keeps_its_wall_clock_when_summer_time_begins():
    found = in_oslo("2027-03-19 17:00", "2027-03-22 08:00", "weekly")

    assert [(each.start.hour, each.end.hour) for each in found] == [(16, 7), (16, 6), (15, 6)]


def test_an_hour_that_comes_twice_is_frozen_both_times():
    _, change, _ = in_oslo("2027-10-30 02:00", "2027-10-30 02:30", "daily")

    assert change.end - change.start == timedelta(minutes=90)


def test_a_short_month_uses_its_last_day():
    found = in_oslo("2027-01-31 09:00", "2027-01-31 17:00", "monthly", until=date(2027, 3, 31))

    assert [each.start.day for each in found] == [31, 28, 31]
