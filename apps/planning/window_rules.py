"""A maintenance window as people enter it: what Azure allows, and the document to send."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, time

from apps.planning.documents import Document, dig
from apps.planning.errors import Invalid
from apps.planning.formats.values import OFFSET
from apps.planning.windows import AUTO_UPGRADE, DAYS, NODE_OS, WEEK_INDEXES

# The two configurations that Fleet honours.
TITLES = {AUTO_UPGRADE: "Kubernetes upgrade window", NODE_OS: "node image window"}
HOURS = range(4, 25)
YEARS = range(2000, 2200)
DAY = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
PERIOD = re.compile(rf"({DAY.pattern})(?:\s+to\s+({DAY.pattern}))?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Frequency:
    title: str
    interval: str  # Azure's name for it.
    longest: int
    needs: tuple[str, ...] = ()


FREQUENCIES = {
    "daily": Frequency("Daily", "intervalDays", 7),
    "weekly": Frequency("Weekly", "intervalWeeks", 4, ("day_of_week",)),
    "absoluteMonthly": Frequency("Monthly, on a date", "intervalMonths", 6, ("day_of_month",)),
    "relativeMonthly": Frequency(
        "Monthly, on a weekday", "intervalMonths", 6, ("week_index", "day_of_week")
    ),
}
# For each field that only some frequencies need: Azure's name, its values, and those in words.
DETAILS = {
    "day_of_week": ("dayOfWeek", DAYS, "a day from Monday to Sunday"),
    "day_of_month": ("dayOfMonth", tuple(range(1, 32)), "a day from 1 to 31"),
    "week_index": ("weekIndex", tuple(WEEK_INDEXES), "First, Second, Third, Fourth or Last"),
}


@dataclass(frozen=True, slots=True)
class Period:
    """Local dates, the last one included."""

    start: date
    end: date

    def __str__(self) -> str:
        return str(self.start) if self.start == self.end else f"{self.start} to {self.end}"


@dataclass(frozen=True, slots=True)
class Schedule:
    """An offset, start date or blocked dates that are not given stay as the window has them."""

    frequency: str
    start_time: time
    duration_hours: int
    interval: int = 1
    day_of_week: str | None = None
    day_of_month: int | None = None
    week_index: str | None = None
    utc_offset: str | None = None
    start_date: date | None = None
    not_allowed_dates: tuple[Period, ...] | None = None
    more_not_allowed_dates: tuple[Period, ...] = ()

    @staticmethod
    def of(properties: Document | None) -> Schedule | None:
        """None for the legacy form, and for one that we do not understand."""
        window = dig(properties, "maintenanceWindow", default={})
        try:
            [(frequency, rule)] = [pair for pair in window["schedule"].items() if pair[1]]
            first = window.get("startDate")
            return Schedule(
                frequency=frequency,
                start_time=time.fromisoformat(window["startTime"]),
                duration_hours=window["durationHours"],
                interval=rule[FREQUENCIES[frequency].interval],
                **{field: rule.get(name) for field, (name, _, _) in DETAILS.items()},
                utc_offset=window.get("utcOffset") or "+00:00",
                start_date=date.fromisoformat(first[:10]) if first else None,
                not_allowed_dates=tuple(
                    Period(*(date.fromisoformat(each[edge][:10]) for edge in ("start", "end")))
                    for each in dig(window, "notAllowedDates", default=[])
                ),
            )
        except KeyError, TypeError, ValueError, AttributeError:
            return None

    def check(self) -> None:
        if problems := dict(self._problems()):
            raise Invalid(problems)

    def applied_to(self, properties: Document | None) -> Document:
        """The properties to send. What this schedule says nothing about is kept."""
        frequency = FREQUENCIES[self.frequency]
        rule = {DETAILS[field][0]: getattr(self, field) for field in frequency.needs}
        window = dig(properties, "maintenanceWindow", default={}) | {
            "schedule": {self.frequency: {frequency.interval: self.interval, **rule}},
            "startTime": f"{self.start_time:%H:%M}",
            "durationHours": self.duration_hours,
        }
        window["utcOffset"] = self.utc_offset or window.get("utcOffset") or "+00:00"
        if self.start_date:
            window["startDate"] = str(self.start_date)
        blocked = dig(window, "notAllowedDates", default=[])
        if self.not_allowed_dates is not None:
            blocked = _documents(self.not_allowed_dates)
        more = [each for each in _documents(self.more_not_allowed_dates) if each not in blocked]
        window["notAllowedDates"] = blocked + more
        kept = {name: value for name, value in (properties or {}).items() if name != "timeInWeek"}
        return kept | {"maintenanceWindow": window}

    def _problems(self) -> Iterator[tuple[str, str]]:
        frequency = FREQUENCIES[self.frequency]
        if not 1 <= self.interval <= frequency.longest:
            unit = frequency.interval.removeprefix("interval").lower()
            yield "interval", f"Give 1 to {frequency.longest} {unit}."
        for field, (_, allowed, words) in DETAILS.items():
            value = getattr(self, field)
            if field in frequency.needs and value not in allowed:
                yield field, f"Choose {words}."
            elif field not in frequency.needs and value is not None:
                yield field, f"A {self.frequency} schedule does not use this. Leave it out."
        if self.start_time != time(self.start_time.hour, self.start_time.minute):
            yield "start_time", "Give hours and minutes only, such as 22:00."
        if self.duration_hours not in HOURS:
            yield "duration_hours", f"A window lasts {HOURS[0]} to {HOURS[-1]} hours."
        if self.utc_offset and not OFFSET.fullmatch(self.utc_offset):
            yield "utc_offset", "Give an offset from -14:00 to +14:00, such as +05:30."
        years = f"Give dates in the years {YEARS[0]} to {YEARS[-1]}."
        if self.start_date and self.start_date.year not in YEARS:
            yield "start_date", years
        for field in ("not_allowed_dates", "more_not_allowed_dates"):
            for period in getattr(self, field) or ():
                if period.end < period.start:
                    yield field, f"{period} ends before it starts."
                elif period.start.year not in YEARS or period.end.year not in YEARS:
                    yield field, years


def read_periods(text: str) -> tuple[Period, ...]:
    """One a line: a date, or two with `to` between them. Raises ValueError naming the line."""
    periods = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if not (match := PERIOD.fullmatch(line)):
            raise ValueError(f"Write “{line}” like 2027-12-24, or 2027-12-24 to 2028-01-02.")
        try:
            periods.append(Period(*map(date.fromisoformat, (match[1], match[2] or match[1]))))
        except ValueError:
            raise ValueError(f"“{line}” has a date that does not exist.") from None
    return tuple(periods)


def _documents(periods: tuple[Period, ...]) -> list[Document]:
    return [{"start": str(each.start), "end": str(each.end)} for each in dict.fromkeys(periods)]
