"""Keeping within Azure's request limits. The state is in the cache, which workers share."""

import math
import time
from itertools import islice, product

from django.core.cache import cache

from apps.gateway.errors import Throttled

# AKS allows 60 of its lesser calls at once per subscription and region, then one a second.
# A few are left for other callers.
AKS_BURST = 54

TALLIES = list(product(("read", "write"), ("ok", "throttled", "error", "unanswered")))


def pause(bucket: str, seconds: float) -> None:
    if seconds > _remaining(bucket):  # Another worker may have been told to wait longer.
        _start_pause(bucket, seconds)


def check(bucket: str) -> None:
    if (remaining := _remaining(bucket)) > 0:
        raise Throttled(remaining)


def take_aks_calls(region: str, wanted: int) -> int:
    """How many of the wanted per-cluster calls may be made now without provoking a 429.

    Each recent second is worth one call, and `add` gives a second to exactly one worker.
    """
    now = int(time.time())
    seconds = [f"aks:{region}:{now - age}" for age in reversed(range(AKS_BURST))]
    spent = cache.get_many(seconds)
    won = (key for key in seconds if key not in spent and cache.add(key, 1, AKS_BURST * 2))
    return len(list(islice(won, wanted)))


def tally(kind: str, outcome: str) -> None:
    try:
        cache.incr(f"calls:{kind}:{outcome}")
    except ValueError:
        cache.add(f"calls:{kind}:{outcome}", 1, None)


def tallies() -> dict[tuple[str, ...], int]:
    """How many calls all workers have made, by kind and outcome."""
    return {each: cache.get(f"calls:{':'.join(each)}", 0) for each in TALLIES}


def _start_pause(bucket: str, seconds: float) -> None:
    cache.set(f"paused:{bucket}", (time.time(), seconds), math.ceil(seconds))


def _remaining(bucket: str) -> float:
    started_at, seconds = cache.get(f"paused:{bucket}", (0, 0))
    elapsed = time.time() - started_at
    if elapsed < 0:  # The clock has stepped back, which must not lengthen the pause by the step.
        _start_pause(bucket, seconds)
    return float(seconds - max(0, elapsed))
