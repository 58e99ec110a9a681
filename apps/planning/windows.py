"""Maintenance windows: when a cluster may begin an upgrade."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from dateutil.relativedelta import relativedelta, weekday

from apps.planning.documents import Document, dig, moment

AUTO_UPGRADE = "aksManagedAutoUpgradeSchedule"
NODE_OS = "aksManagedNodeOSUpgradeSchedule"
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
WEEK_INDEXES = {"First": 1, "Second": 2, "Third": 3, "Fourth": 4, "Last": -1}
HORIZON = timedelta(days=200 * 365)
EPOCH = date(2000, 1, 1)


@dataclass(frozen=True, slots=True, order=True)
class Span:
    """A period that includes its start and excludes its end."""

    start: datetime
    end: datetime


@dataclass(frozen=True, slots=True)
class Recurrence:
    """Opens every `days` days or `months` months, counted from `first_day`."""

    first_day: date
    opens: time
    zone: tzinfo
    length: timedelta
    days: int = 0
    months: int = 0
    day_of_month: int = 0
    day_of_week: int = 0
    week_index: int = 0

    def spans(self, after: datetime) -> Iterator[Span]:
        for day in self._days(after.date() - timedelta(days=3), after.date() + HORIZON):
            start = datetime.combine(day, self.opens, self.zone).astimezone(UTC)
            if start + self.length > after:
                yield Span(start, start + self.length)

    def _days(self, since: date, until: date) -> Iterator[date]:
        if self.days:
            passed = max(0, (since - self.first_day).days // self.days)
            for offset in range(passed * self.days, (until - self.first_day).days, self.days):
                yield self.first_day + timedelta(days=offset)
            return
        month = self.first_day.replace(day=1)
        behind = (since.year - month.year) * 12 + since.month - month.month
        month += relativedelta(months=max(0, behind // self.months) * self.months)
        while month < until:
            if (day := self._day_in(month)) and day >= self.first_day:
                yield day
            month += relativedelta(months=self.months)

    def _day_in(self, month: date) -> date | None:
        if self.week_index:
            edge = 31 if self.week_index < 0 else 1
            return month + relativedelta(
                day=edge, weekday=weekday(self.day_of_week, self.week_index)
            )
        day = month + relativedelta(day=self.day_of_month)
        return day if day.day == self.day_of_month else None


@dataclass(frozen=True, slots=True)
class Window:
    """One that we cannot understand has no recurrences: it never opens, so it never looks free."""

    description: str
    recurrences: tuple[Recurrence, ...] = ()
    blocked: tuple[Span, ...] = ()
    start_date: date | None = None

    @staticmethod
    def parse(properties: Document) -> Window:
        try:
            if window := properties.get("maintenanceWindow"):
                return _scheduled(window)
            return _legacy(properties)
        except KeyError, TypeError, ValueError, AttributeError, OverflowError:
            return Window("A schedule that fleetweb does not understand")

    def openings(self, after: datetime) -> Iterator[Span]:
        """Every opening that ends after `after`, beginning with one under way."""
        for span in heapq.merge(*(each.spans(after) for each in self.recurrences)):
            start = span.start
            for block in self.blocked:
                if block.start < span.end and block.end > start:
                    if block.start > max(start, after):
                        yield Span(start, block.start)
                    start = block.end
            if start < span.end:
                yield Span(start, span.end)

    def next_opening(self, at: datetime) -> Span | None:
        return next(self.openings(at), None)

    def get_future_start_date(self, now: datetime) -> date | None:
        """Return `start_date` if it is after the date of `now` in the window's offset."""
        if self.start_date and self.start_date > now.astimezone(self.recurrences[0].zone).date():
            return self.start_date
        return None


def name_for(upgrade_type: str) -> str:
    """The maintenance configuration that Fleet consults for this type of upgrade."""
    return NODE_OS if upgrade_type == "NodeImageOnly" else AUTO_UPGRADE


def fixed_zone(offset: str) -> tzinfo:
    return datetime.strptime(offset, "%z").tzinfo or UTC


def _scheduled(window: Document) -> Window:
    offset = window.get("utcOffset") or "+00:00"
    zone = fixed_zone(offset)
    start_date = date.fromisoformat(window["startDate"][:10]) if window.get("startDate") else None
    first_day = start_date or EPOCH
    [(kind, rule)] = [(kind, rule) for kind, rule in window["schedule"].items() if rule]
    match kind:
        case "daily":
            repeat = {"days": rule["intervalDays"]}
            words = _every(rule["intervalDays"], "day")
        case "weekly":
            first_day += relativedelta(weekday=DAYS.index(rule["dayOfWeek"]))
            repeat = {"days": 7 * rule["intervalWeeks"]}
            words = f"{_every(rule['intervalWeeks'], 'week')} on {rule['dayOfWeek']}"
        case "absoluteMonthly":
            repeat = {"months": rule["intervalMonths"], "day_of_month": rule["dayOfMonth"]}
            words = f"{_every(rule['intervalMonths'], 'month')} on day {rule['dayOfMonth']}"
        case "relativeMonthly":
            repeat = {
                "months": rule["intervalMonths"],
                "day_of_week": DAYS.index(rule["dayOfWeek"]),
                "week_index": WEEK_INDEXES[rule["weekIndex"]],
            }
            words = f"{_every(rule['intervalMonths'], 'month')} on the "
            words += f"{rule['weekIndex'].lower()} {rule['dayOfWeek']}"
        case _:
            raise ValueError(kind)
    opens = datetime.strptime(window["startTime"], "%H:%M").time()
    hours = window["durationHours"]
    blocked = (
        Span(_midnight(dates["start"], zone), _midnight(dates["end"], zone) + timedelta(days=1))
        for dates in dig(window, "notAllowedDates", default=[])
    )
    return Window(
        f"{words} at {opens:%H:%M} UTC{offset.replace('+00:00', '')} for {hours} h",
        (Recurrence(first_day, opens, zone, timedelta(hours=hours), **repeat),),
        tuple(sorted(blocked)),
        start_date,
    )


def _legacy(properties: Document) -> Window:
    recurrences, words = [], []
    for entry in properties["timeInWeek"]:
        first_day = EPOCH + relativedelta(weekday=DAYS.index(entry["day"]))
        hours = set(entry["hourSlots"])
        for opens in sorted(hour for hour in hours if hour - 1 not in hours):
            closes = next(hour for hour in range(opens, 25) if hour not in hours)
            length = timedelta(hours=closes - opens)
            recurrences.append(Recurrence(first_day, time(opens), UTC, length, days=7))
            words.append(f"{entry['day']} {opens:02}:00-{closes:02}:00")
    blocked = (
        Span(start, end)
        for period in dig(properties, "notAllowedTime", default=[])
        if (start := moment(period["start"])) and (end := moment(period["end"]))
    )
    return Window(f"Every {', '.join(words)} UTC", tuple(recurrences), tuple(sorted(blocked)))


def _every(count: int, unit: str) -> str:
    if count < 1:
        raise ValueError(count)
    return f"Every {unit}" if count == 1 else f"Every {count} {unit}s"


def _midnight(day: str, zone: tzinfo) -> datetime:
    return datetime.combine(date.fromisoformat(day[:10]), time(), zone).astimezone(UTC)
