"""Slow and varying latency for every reply of the simulator."""

from dataclasses import dataclass
from random import Random

USUAL_SECONDS = (0.2, 3.0)
# Shorter than fleetweb's timeout of 25 s, which the time-out faults cover.
OUTLIER_SECONDS = (10.0, 20.0)
OUTLIER_PROBABILITY = 0.01


@dataclass(frozen=True, slots=True)
class Delay:
    """Seconds before Azure acts on a request, and from then until it replies."""

    request_seconds: float
    reply_seconds: float
    is_outlier: bool


def sample_delay(random: Random) -> Delay:
    is_outlier = random.random() < OUTLIER_PROBABILITY
    seconds = random.uniform(*(OUTLIER_SECONDS if is_outlier else USUAL_SECONDS))
    request_seconds = seconds * random.random()
    return Delay(request_seconds, seconds - request_seconds, is_outlier)
