"""Parsing a duration that a user typed, such as `90m`, `1.5h` or `2 days 12 h`."""

import re
from fractions import Fraction

from apps.planning.formats.values import shown

UNIT_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
NUMBER = r"[0-9]{1,10}(?:\.[0-9]{1,10})?|\.[0-9]{1,10}"
UNIT = r"w(?:eeks?|ks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?"
TERM = rf"({NUMBER})\s*({UNIT})(?:,?\s+and\s+|,\s+|\s*)"
EXAMPLES = "as in 30m, 1.5h, 1d 12h or 2w"


def parse_duration(text: str) -> int:
    """Return the number of seconds in `text`. Raise ValueError with the cause if it is invalid."""
    normalized = text.strip().lower()
    if re.fullmatch(f"(?:{TERM})+|0", normalized):
        terms = re.findall(TERM, normalized)
        seconds = sum(Fraction(number) * UNIT_SECONDS[unit[0]] for number, unit in terms)
        if seconds != int(seconds):
            raise ValueError(f"“{shown(text)}” is not a whole number of seconds.")
        return int(seconds)
    # A bare 30 rarely means seconds.
    if re.fullmatch(f"(?:{TERM})*(?:{NUMBER})", normalized):
        raise ValueError(f"Give a unit, {EXAMPLES}.")
    raise ValueError(
        f"“{shown(text)}” is not a duration. "
        f"Use weeks, days, hours, minutes or seconds, {EXAMPLES}."
    )
