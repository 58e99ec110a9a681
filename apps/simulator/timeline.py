"""Simulated time: events happen at their exact moment, however far the clock jumps."""

import heapq
import itertools
from collections.abc import Callable
from datetime import datetime, timedelta

Action = Callable[[], object]


class Timeline:
    def __init__(self, now: datetime) -> None:
        self.now = now
        self._events: list[tuple[datetime, int, Action]] = []
        self._order = itertools.count()

    def at(self, moment: datetime, action: Action) -> None:
        heapq.heappush(self._events, (max(moment, self.now), next(self._order), action))

    def after(self, delay: timedelta, action: Action) -> None:
        self.at(self.now + delay, action)

    def catch_up(self, moment: datetime) -> None:
        """Play everything due by `moment`. Time never runs backwards."""
        moment = max(moment, self.now)
        while self._events and self._events[0][0] <= moment:
            self.now, _, action = heapq.heappop(self._events)
            action()
        self.now = moment
