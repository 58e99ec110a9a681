"""When a freeze applies. It repeats by the wall clock of its own time zone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import count
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from apps.planning import wording
from apps.planning.errors import Invalid
from apps.planning.windows import Span

YEARS = range(2000, 2200)
MAX_EVERY = 99
MAX_LEAD = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class Period:
    noun: str
    step: relativedelta
    fewest_days: int
    most_days: int


PERIODS = {
    "daily": Period("day", relativedelta(days=1), 1, 1),
    "weekly": Period("week", relativedelta(weeks=1), 7, 7),
    "monthly": Period("month", relativedelta(months=1), 28, 31),
    "yearly": Period("year", relativedelta(years=1), 365, 366),
}


@dataclass(frozen=True, slots=True)
class Schedule:
    """`first` is the first occurrence, and `until` the last day on which one may begin."""

    first: Span
    zone: ZoneInfo
    repeat: str = ""
    every: int = 1
    until: date | None = None
    lead: timedelta = timedelta()

    def __str__(self) -> str:
        if not self.repeat:
            return "Once"
        noun = PERIODS[self.repeat].noun
        words = f"Every {noun if self.every == 1 else wording.count(self.every, noun)}"
        return f"{words} until {self.until.day} {self.until:%b %Y}" if self.until else words

    def check(self) -> None:
        days = {"starts_at": self.first.start, "ends_at": self.first.end, "until": self.until}
        for field, day in days.items():
            if day and day.year not in YEARS:
                raise Invalid({field: f"Give a year from {YEARS[0]} to {YEARS[-1]}."})
        if self.first.end <= self.first.start:
            raise Invalid({"ends_at": "The end must come after the start."})
        if not timedelta() <= self.lead <= MAX_LEAD:
            raise Invalid({"lead_minutes": f"Give 0 to {MAX_LEAD // timedelta(minutes=1):,}."})
        if not 1 <= self.every <= MAX_EVERY:
            raise Invalid({"every": f"Give 1 to {MAX_EVERY}."})
        if not self.repeat:
            if self.until or self.every > 1:
                raise Invalid({"repeat": "Say how it repeats, or drop the interval and last day."})
            return
        if self.until and self.until < self._wall(self.first.start).date():
            raise Invalid({"until": "The last day cannot come before the start."})
        if self._length + self.lead >= timedelta(PERIODS[self.repeat].fewest_days * self.every):
            raise Invalid({"repeat": "With its lead time, it would not end before it repeats."})

    def occurrences(self, after: datetime) -> Iterator[Span]:
        """Every one that ends after `after`, in order. A short month uses its last day."""
        if self.first.end > after:
            yield self.first
        if not self.repeat:
            return
        period = PERIODS[self.repeat]
        passed = (after - self.first.end).days // (period.most_days * self.every)
        for number in count(max(1, passed - 1)):
            start = self._wall(self.first.start) + period.step * (number * self.every)
            if start.date() > (self.until or date(YEARS[-1], 12, 31)):
                return
            span = Span(min(self._instants(start)), max(self._instants(start + self._length)))
            if span.end > max(after, span.start):
                yield span

    def with_lead(self, occurrence: Span) -> Span:
        return Span(occurrence.start - self.lead, occurrence.end)

    @property
    def last_end(self) -> datetime | None:
        """None if it repeats for ever."""
        if self.repeat and not self.until:
            return None
        return max(each.end for each in self.occurrences(self.first.start))

    @property
    def _length(self) -> timedelta:
        return self._wall(self.first.end) - self._wall(self.first.start)

    def _wall(self, at: datetime) -> datetime:
        return at.astimezone(self.zone).replace(tzinfo=None)

    def _instants(self, wall: datetime) -> list[datetime]:
        """When clocks change, a time has two readings. A freeze takes the one that is longer."""
        return [wall.replace(tzinfo=self.zone, fold=fold).astimezone(UTC) for fold in (0, 1)]


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that overlap or touch joined."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start <= joined[-1].end:
            joined[-1] = Span(joined[-1].start, max(span.end, joined[-1].end))
        else:
            joined.append(span)
    return joined
