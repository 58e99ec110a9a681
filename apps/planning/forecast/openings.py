"""Windows and freezes as seconds from the start, for the scheduler's many quick questions."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from datetime import datetime

from apps.planning.windows import Span

HORIZON = 25 * 365 * 86_400.0
NEVER = math.inf


class Openings:
    """Spans in order of their start, read only as far as anyone asks."""

    def __init__(self, spans: Iterable[Span], origin: datetime) -> None:
        self._spans = iter(spans)
        self._origin = origin
        self._starts = [-NEVER]
        self._ends = [-NEVER]

    def around(self, time: float) -> tuple[float, float]:
        """The span that holds `time`, or else the next; both ends are NEVER if there is none."""
        starts, ends = self._starts, self._ends
        if time >= HORIZON:
            return NEVER, NEVER
        while ends[-1] <= time:
            span = next(self._spans, None)
            start = (span.start - self._origin).total_seconds() if span else NEVER
            if not span or start >= HORIZON:
                starts.append(NEVER)
                ends.append(NEVER)
            elif (end := (span.end - self._origin).total_seconds()) > ends[-1]:
                starts.append(start)
                ends.append(end)
        index = bisect_right(ends, time)
        return starts[index], ends[index]

    def closed_between(self, start: float, end: float) -> bool:
        opens, closes = self.around(start)
        while opens <= start and closes <= end:  # Follow spans that touch, as all-day ones do.
            start = closes
            opens, closes = self.around(start)
        return opens > start
