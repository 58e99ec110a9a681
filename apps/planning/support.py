"""When Azure stops supporting each Kubernetes minor."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from apps.planning.versions import Version

# Azure's version list carries no dates, so they ship with fleetweb. Where the source gives only
# a month, a release is dated on its first day and an end of support on its last.
SOURCE = "https://learn.microsoft.com/azure/aks/supported-kubernetes-versions"
AS_OF = date(2026, 8, 21)


@dataclass(frozen=True, slots=True)
class Support:
    released: date
    ends: date
    lts_ends: date


# By minor. To correct one, pass `{**CALENDAR, minor: Support(...)}` wherever a calendar is taken.
Calendar = Mapping[Version, Support]

CALENDAR: Calendar = {
    Version(1, 29): Support(date(2024, 3, 1), date(2025, 3, 31), date(2026, 4, 30)),
    Version(1, 30): Support(date(2024, 7, 1), date(2025, 8, 22), date(2026, 7, 31)),
    Version(1, 31): Support(date(2024, 11, 1), date(2025, 11, 1), date(2026, 11, 30)),
    Version(1, 32): Support(date(2025, 4, 1), date(2026, 3, 31), date(2027, 3, 31)),
    Version(1, 33): Support(date(2025, 6, 1), date(2026, 7, 31), date(2027, 7, 31)),
    Version(1, 34): Support(date(2025, 11, 1), date(2026, 11, 30), date(2027, 11, 30)),
    Version(1, 35): Support(date(2026, 3, 1), date(2027, 3, 31), date(2028, 3, 31)),
    Version(1, 36): Support(date(2026, 6, 1), date(2027, 6, 30), date(2028, 6, 30)),
    Version(1, 37): Support(date(2026, 10, 1), date(2027, 10, 31), date(2028, 10, 31)),
}


def last_day(version: Version, *, lts: bool, calendar: Calendar = CALENDAR) -> date | None:
    if support := calendar.get(version.line):
        return support.lts_ends if lts else support.ends
    return None


def days_left(
    version: Version, today: date, *, lts: bool, calendar: Calendar = CALENDAR
) -> int | None:
    """Zero on the last day of support, negative after it, None for a minor without dates."""
    last = last_day(version, lts=lts, calendar=calendar)
    return (last - today).days if last else None
