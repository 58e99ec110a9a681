"""An update strategy: stages in order, groups side by side, gates and waits between."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from dateutil.relativedelta import relativedelta

from apps.planning.documents import Document, dig
from apps.planning.windows import DAYS, fixed_zone

# A strategy as `az fleet` and Azure write it. We store this form, so unknown fields survive.
Stages = list[Document]

APPROVAL = "Approval"
SCHEDULED_START = "ScheduledStart"
MAX_CONCURRENCY = 50


@dataclass(frozen=True, slots=True)
class Gate:
    type: str = APPROVAL
    name: str = ""
    start_day: str = ""
    start_time: str = ""
    utc_offset: str = "+00:00"

    @staticmethod
    def parse(gate: Document) -> Gate:
        schedule = dig(gate, "scheduledStartConfiguration", default={})
        return Gate(
            type=dig(gate, "type", default=APPROVAL),
            name=dig(gate, "displayName", default=""),
            start_day=dig(schedule, "startDay", default=""),
            start_time=dig(schedule, "startTime", default=""),
            utc_offset=dig(schedule, "utcOffset", default="+00:00"),
        )

    @property
    def schedule_text(self) -> str:
        """A scheduled start's weekday and time, or empty for any other gate."""
        offset = self.utc_offset.replace("+00:00", "")
        return f"{self.start_day} {self.start_time} UTC{offset}" if self.start_day else ""

    def opens_after(self, reached: datetime) -> datetime | None:
        """When a scheduled start opens by itself; None for a gate that needs a person."""
        if self.type != SCHEDULED_START:
            return None
        try:
            clock = datetime.strptime(self.start_time, "%H:%M").time()
            zone = fixed_zone(self.utc_offset)
            day = reached.astimezone(zone) + relativedelta(weekday=DAYS.index(self.start_day))
        except ValueError:
            return None
        opens = datetime.combine(day, clock, zone).astimezone(reached.tzinfo)
        return opens if opens >= reached else opens + timedelta(weeks=1)


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    selector: str = ""
    concurrency: str = "1"
    allowed_failures: str = "0"
    before: tuple[Gate, ...] = ()
    after: tuple[Gate, ...] = ()


@dataclass(frozen=True, slots=True)
class Stage:
    name: str
    groups: tuple[Group, ...] = ()
    selector: str = ""
    concurrency: str = str(MAX_CONCURRENCY)
    allowed_failures: str = "0"
    before: tuple[Gate, ...] = ()
    after: tuple[Gate, ...] = ()
    wait: timedelta = timedelta()

    @property
    def has_concurrency_limit(self) -> bool:
        """Whether `concurrency` differs from Azure's default."""
        return self.concurrency != str(MAX_CONCURRENCY)


def parse_stages(stages: Iterable[Document]) -> tuple[Stage, ...]:
    return tuple(
        Stage(
            **_shared(stage),
            groups=tuple(Group(**_shared(group)) for group in dig(stage, "groups", default=[])),
            wait=timedelta(seconds=dig(stage, "afterStageWaitInSeconds", default=0)),
        )
        for stage in stages
    )


def resolve_concurrency(limit: str, members: int) -> int:
    """A percentage rounds down, but never to zero."""
    return max(1, math.floor(_amount(limit, members)))


def resolve_failures(limit: str, members: int) -> int:
    """A percentage rounds up."""
    return math.ceil(_amount(limit, members))


def _amount(limit: str, members: int) -> float:
    try:
        return int(limit[:-1]) * members / 100 if limit.endswith("%") else int(limit)
    except ValueError:
        return 0


def _shared(scope: Document) -> Document:
    limits = {"concurrency": "maxConcurrency", "allowed_failures": "maxAllowedFailures"}
    return {
        "name": dig(scope, "name", default=""),
        "selector": dig(scope, "memberSelector", "byLabel", default=""),
        "before": tuple(map(Gate.parse, dig(scope, "beforeGates", default=[]))),
        "after": tuple(map(Gate.parse, dig(scope, "afterGates", default=[]))),
        **{field: str(scope[key]) for field, key in limits.items() if scope.get(key)},
    }
