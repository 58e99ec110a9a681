from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.planning.duration_text import parse_duration
from apps.planning.wording import format_exact_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("0", 0),
        ("90m", 5400),
        ("1.5h", 5400),
        (".5 Days", 43_200),
        ("0.1h", 360),
        ("2w", 1_209_600),
        ("1 week, 2 days and 3 hrs", 788_400),
        ("1d12h", 129_600),
    ],
)
def test_parse_duration(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("30", "Give a unit"),
        ("1.5", "Give a unit"),
        ("1h 30", "Give a unit"),
        ("1 month", "“1 month” is not a duration"),
        ("1,5h", "“1,5h” is not a duration"),
        ("1.5.5h", "is not a duration"),
        ("-1h", "“-1h” is not a duration"),
        ("0.5s", "whole number of seconds"),
    ],
)
def test_parse_duration_names_cause_of_error(text, message):
    with pytest.raises(ValueError, match=message):
        parse_duration(text)


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0, "0 s"), (3600, "1 h"), (86_400, "1 day"), (90_061, "1 day 1 h 1 min 1 s")],
)
def test_format_exact_duration(seconds, text):
    assert format_exact_duration(timedelta(seconds=seconds)) == text


@settings(derandomize=True)
@given(st.integers(0, 2**31 - 1))
def test_formatted_duration_parses_to_same_value(seconds):
    assert parse_duration(format_exact_duration(timedelta(seconds=seconds))) == seconds
