"""A seeded estate with a year of runs, served by a simulator in a process of its own."""

import json
import signal
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from random import Random
from uuid import UUID

from apps.simulator import server
from apps.simulator.app import Simulator
from apps.simulator.builder import weekly_window
from apps.simulator.clusters import Pool
from apps.simulator.strategies import DAYS

REGIONS = ("westeurope", "eastus2", "japaneast")
FLEET_SIZE = 1000
GROUPS = [f"prod-{number}" for number in range(8)]
GATE = {"type": "Approval"}
STAGES = [
    {"name": "canary", "groups": [{"name": "canary", "maxConcurrency": "50%"}]},
    {"name": "prod", "groups": [{"name": name, "maxConcurrency": "6"} for name in GROUPS]},
]
# Each group waits at its own gate, which gives the benchmark several approvals to time.
GATED = [
    STAGES[0],
    {"name": "prod", "groups": [g | {"beforeGates": [GATE]} for g in STAGES[1]["groups"]]},
]
TARGET = "1.36.3"


class Estate(Simulator):
    def __call__(self, environ, respond):
        """`/log` tells the benchmark what Azure was asked since it last looked."""
        if environ["PATH_INFO"] != "/log":
            return super().__call__(environ, respond)
        requests = self.requests
        self.clear_requests()
        statuses = Counter(each.status for each in requests)
        writes = [each.time.timestamp() for each in requests if each.applied]
        respond("200 OK", [("Content-Type", "application/json")])
        return [
            json.dumps(
                {"calls": len(requests), "throttled": statuses[429], "writes": writes}
            ).encode()
        ]


def build(clusters, subscriptions, regions, seed, throttling=True):
    random, today = Random(seed), datetime.now(UTC)
    now = today - timedelta(days=365)
    azure = Estate(lambda: now, throttling=throttling, seed=seed, noise=0.1, log_size=200_000)
    accounts = [str(UUID(int=random.getrandbits(128), version=4)) for _ in range(subscriptions)]
    fleets = []
    for number in range(clusters):
        if number % FLEET_SIZE == 0:
            home = accounts[len(fleets) % subscriptions]
            fleets.append(azure.add_fleet(f"fleet-{len(fleets)}", subscription=home))
        group = "canary" if number % 50 == 0 else random.choice(GROUPS)
        window = weekly_window(random.choice(DAYS), f"{random.randrange(24):02}:00", 12)
        azure.add_member(
            fleets[-1],
            f"{random.choice(['web', 'api', 'db', 'ml'])}-{number}",
            group,
            {"env": group.partition("-")[0]},
            version="1.35.0",
            subscription=accounts[number % subscriptions],
            region=REGIONS[number // subscriptions % regions],
            pools=[Pool("system", 3), Pool("apps", random.randint(2, 30))],
            window=window if group != "canary" and random.random() < 0.3 else None,
            duration=timedelta(minutes=random.uniform(8, 40)),
            tags={"owner": f"team-{random.randrange(30)}"},
        )
    strategies = [azure.add_strategy(fleet, "rollout", STAGES) for fleet in fleets]
    for fleet, strategy in zip(fleets, strategies, strict=True):
        azure.add_profile(fleet, "stable", strategy=strategy, disabled=True)
    for month in range(12):
        kind = (
            {"upgrade_type": "NodeImageOnly"}
            if month % 2
            else {"version": f"1.35.{month // 2 + 1}"}
        )
        for fleet, strategy in zip(fleets, strategies, strict=True):
            azure.add_run(
                fleet, f"month-{month}", strategy=strategy, images="Consistent", start=True, **kind
            )
        now += timedelta(days=30)
    now = today - timedelta(hours=3)
    azure.add_run(fleets[0], "live", TARGET, stages=GATED, images="Consistent", start=True)
    azure.clock = lambda: datetime.now(UTC)
    azure.options.latency = timedelta(milliseconds=50)
    return azure


if __name__ == "__main__":
    # Azure does not queue one caller's requests behind each other.
    with server.serve(build(*map(int, sys.argv[1:])), threads=96) as url:
        print(url, flush=True)
        signal.pause()
