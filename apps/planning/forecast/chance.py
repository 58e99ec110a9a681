"""The futures over which a forecast is taken. They are seeded, so the answer never wavers."""

import math
from collections.abc import Callable
from functools import partial
from random import Random

from apps.planning.forecast.durations import NORMAL
from apps.planning.forecast.scheduler import Luck
from apps.planning.forecast.work import Work

MAX_LAG = 3600  # Fleet looks at closed windows once an hour.

# Large runs get fewer futures: they cost more, and their members' luck averages out.
BUDGET, FEWEST, MOST = 18_000, 11, 199


class Futures:
    def __init__(self, work: Work) -> None:
        self._work = work
        queues = sum(len(group.queues) for stage in work.stages for group in stage.groups)
        self.count = min(MOST, max(FEWEST, BUDGET // (len(work.jobs) + queues + 1)))
        random = Random(0)
        self._noise = [random.gauss() for _ in range(len(work.jobs) + 2048)]
        self._terms = [(job.estimate.median, *job.estimate[1:3]) for job in work.jobs]
        self._in_flight = [
            (index, job.estimate, job.elapsed)
            for index, job in enumerate(work.jobs)
            if job.elapsed is not None
        ]

    def rank(self, share: float) -> int:
        """The place of that quantile among the futures, in order of their finish."""
        return round(share * (self.count + 1)) - 1

    def draw(self, number: int) -> Luck:
        random = Random(number)
        # The shared error is spread evenly over the futures, so that a few cover its range.
        error = NORMAL.inv_cdf((number + 0.5) / self.count)
        noise = self._noise[random.randrange(2048) :]
        durations = [
            median * math.exp(spread * own + shared * error)
            for (median, spread, shared), own in zip(self._terms, noise, strict=False)
        ]
        return self._luck(durations, random.random)

    def typical(self) -> Luck:
        return self._luck([job.estimate.mean for job in self._work.jobs], lambda: 0.5)

    def _luck(self, durations: list[float], quantile: Callable[[], float]) -> Luck:
        for index, estimate, elapsed in self._in_flight:
            durations[index] = estimate.remaining(elapsed, quantile())
        approval, given = self._work.approval, self._work.rollout.assumptions.window_lag_minutes
        return Luck(
            durations,
            lambda elapsed: approval.remaining(elapsed, quantile()),
            (lambda: MAX_LAG * quantile()) if given is None else partial(float, given * 60),
        )
