"""Whether any kind of background work starves in a large estate, with default settings."""

import time
from datetime import UTC, datetime, timedelta
from random import Random
from uuid import UUID

from apps.simulator.app import Simulator
from apps.simulator.server import serve
from benchmarks.speed import rig

FLEET_COUNT, SUBSCRIPTION_COUNT, RUN_COUNT = 200, 10, 10
LATENCY = timedelta(seconds=1.75)
TIMEOUT_SECONDS = 600
# Prints the number of runs, and of those that have been reviewed.
WATCH_REVIEWS = """
import time
from apps.runs.models import Review
for _ in range({timeout} // 2):
    total, done = Review.objects.count(), Review.objects.exclude(done_at=None).count()
    if done == total == {run_count}:
        break
    time.sleep(2)
print(total, done)
"""


def measure_many_fleets(seed, databases):
    """Start runs directly in Azure, during the first sync and after it, and time their arrival."""
    for database in databases:
        random = Random(seed)
        azure, fleets = _build_fleets(random)
        random.shuffle(fleets)
        with serve(azure) as endpoint, rig.installed(endpoint, database) as installation:
            server = rig.Server(installation)
            started_at = time.monotonic()
            label = f"{FLEET_COUNT} fleets at {LATENCY.total_seconds()} s, {database}"
            seconds = _time_new_runs(server, azure, fleets[:RUN_COUNT], "first")
            yield f"{label}: runs seen in first sync", _format_seconds(seconds)
            seconds = _time_until(lambda server=server: _is_fully_read(server), started_at)
            yield f"{label}: everything read", _format_seconds(seconds)
            seconds = _time_new_runs(server, azure, fleets[-RUN_COUNT:], "second")
            yield f"{label}: runs seen afterwards", _format_seconds(seconds)


def measure_first_reviews(cluster_count, seed, databases):
    run_count = 12 * max(1, cluster_count // 1000) + 1  # A year of monthly runs, and a live one.
    script = WATCH_REVIEWS.format(timeout=TIMEOUT_SECONDS, run_count=run_count)
    for database in databases:
        with (
            rig.simulator(cluster_count, seed) as endpoint,
            rig.installed(endpoint, database) as installation,
        ):
            rig.Server(installation)
            started_at = time.monotonic()
            result = installation.run("shell", "-v0", "-c", script, timeout=2 * TIMEOUT_SECONDS)
            seconds = time.monotonic() - started_at
        total, done = result.stdout.split()
        yield (
            f"First reviews, {cluster_count:,} clusters, {database}",
            f"{done} of {run_count} runs ({total} read) in {seconds:.0f} s",
        )


def _build_fleets(random):
    azure = Simulator(lambda: datetime.now(UTC), latency=LATENCY, throttling=True)
    subscriptions = [
        str(UUID(int=random.getrandbits(128), version=4)) for _ in range(SUBSCRIPTION_COUNT)
    ]
    fleets = []
    for index in range(FLEET_COUNT):
        subscription = subscriptions[index % SUBSCRIPTION_COUNT]
        fleets.append(fleet := azure.add_fleet(f"fleet-{index}", subscription=subscription))
        for member_index in range(5):
            name, duration = f"web-{index}-{member_index}", timedelta(hours=1)
            azure.add_member(fleet, name, "prod", subscription=subscription, duration=duration)
    return azure, fleets


def _time_new_runs(server, azure, fleets, name):
    started_at = time.monotonic()
    for fleet in fleets:
        azure.add_run(fleet, name, start=True)
    return _time_until(lambda: server.api(f"runs/?name={name}")["count"] == len(fleets), started_at)


def _is_fully_read(server):
    readings = server.api("sync/?page_size=1000")["results"]
    has_windows = any(reading["kind"] == "windows" for reading in readings)
    is_listed = has_windows and all(reading["read_at"] for reading in readings)
    return is_listed and "still to be read" not in server.get("/sync/").text


def _time_until(condition, started_at):
    while not condition():
        if time.monotonic() > started_at + TIMEOUT_SECONDS:
            return None
        time.sleep(1)
    return time.monotonic() - started_at


def _format_seconds(seconds):
    return f"not within {TIMEOUT_SECONDS} s" if seconds is None else f"{seconds:.0f} s"
