from datetime import date

from apps.planning.support import CALENDAR, Support, days_left
from tests.planning.planner_builders import V

TODAY = date(2027, 3, 1)


def test_the_days_left_follow_the_plan():
    assert days_left(V("1.35.4"), TODAY, lts=False) == 30
    assert days_left(V("1.35.4"), TODAY, lts=True) == 396
    assert days_left(V("1.34"), TODAY, lts=False) == -91


def test_a_minor_without_dates_is_unknown_until_they_are_given():
    assert days_left(V("1.99"), TODAY, lts=False) is None
    calendar = {**CALENDAR, V("1.99"): Support(TODAY, date(2027, 3, 3), date(2028, 3, 3))}
    assert days_left(V("1.99"), TODAY, lts=False, calendar=calendar) == 2


def test_every_minor_has_its_dates_in_order():
    assert all(each.released < each.ends < each.lts_ends for each in CALENDAR.values())
