"""Explains a campaign's finish by the delays of all the steps that lead to it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from apps.planning import wording

LISTED_CAUSE_COUNT = 3


@dataclass(frozen=True, slots=True)
class Delay:
    cause: str
    seconds: float
    step_name: str = ""  # Empty for a delay before the first step.


def explain_finish(lane_name: str, step_count: int, delays: Sequence[Delay]) -> str:
    """Name the causes with the most total time in `delays`, and the largest one's main step."""
    totals: dict[str, float] = defaultdict(float)
    for delay in delays:
        totals[delay.cause] += delay.seconds
    ranked = sorted((cause for cause in totals if totals[cause] >= 1), key=lambda c: -totals[c])
    opening = f"The last to finish is {lane_name}, with {wording.count(step_count, 'step')} left."
    if not ranked:
        return f"{opening} Nothing is left to wait for."
    first, *others = (
        f"{cause}: {wording.duration(timedelta(seconds=round(totals[cause])))}"
        for cause in ranked[:LISTED_CAUSE_COUNT]
    )
    longest = max((d for d in delays if d.cause == ranked[0]), key=lambda d: d.seconds)
    if step_count > 1 and longest.step_name:
        first += f", most of all in the step {longest.step_name}"
    rest = f" Next come {'; '.join(others)}." if others else ""
    return f"{opening} The finish is limited most by {first}.{rest}"
