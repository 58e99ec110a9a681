"""A company's estate, with months of history played through the run engine."""

from collections.abc import Callable
from datetime import datetime, timedelta
from random import Random

from apps.simulator.app import Simulator
from apps.simulator.demo.company import Division
from apps.simulator.demo.kiosks import MEMBERS, Kiosks
from apps.simulator.demo.sandbox import SANDBOX_SIZE, Sandbox

HISTORY = timedelta(days=80)
# Keeps a division's largest fleet under Azure's 1,000 members.
LARGEST_DIVISION = 2000


def demo_estate(clock: Callable[[], datetime], clusters: int = 120, seed: int = 0) -> Simulator:
    """Every story needs a few clusters, so the smallest estate has 46."""
    today = clock()
    now = today - HISTORY
    simulator = Simulator(
        lambda: now,
        throttling=True,
        window_lag=timedelta(hours=1),
        random_lag=True,
        start_delay=timedelta(seconds=1),
        operation_duration=timedelta(seconds=3),
        noise=0.04,
        seed=seed,
    )
    random, rest = Random(seed), max(1, clusters - SANDBOX_SIZE - len(MEMBERS))
    count = -(-rest // LARGEST_DIVISION)
    divisions = [
        Division(simulator, random, number, (rest + number - 1) // count, today)
        for number in range(1, count + 1)
    ]
    history = Sandbox(simulator).history() + Kiosks(simulator).history()
    history.append((timedelta(days=12), simulator.release_image))
    for division in divisions:
        history += division.history()
    for ago, happen in sorted(history, key=lambda event: -event[0]):
        now = today - ago
        happen()
    simulator.clock = clock
    return simulator
