"""Reading Azure."""

from benchmarks.speed import rig
from benchmarks.speed.baselines import sequential_script

CLUSTERS = 1000
AKS_BURST = 60


def against_a_script(seed, databases):
    with rig.simulator(CLUSTERS, seed, throttling=False) as endpoint:
        baseline = rig.timed(lambda: sequential_script(endpoint))
    yield "Sequential SDK script, 1,000 clusters", f"{baseline:.1f} s"
    for database in databases:
        with (
            rig.simulator(CLUSTERS, seed) as endpoint,
            rig.installed(endpoint, database) as fleetweb,
        ):
            took, log = rig.timed(lambda: fleetweb.run("sync")), rig.azure_log(endpoint)
            speed = f"{took:.1f} s, {baseline / took:.1f}x"
            yield (
                f"First `fleetweb sync`, {database}",
                f"{speed}, {log['calls']} calls, {log['throttled']} throttled",
            )


def against_the_throttle(seed, databases):
    simulator = rig.simulator(CLUSTERS, seed, subscriptions=1, regions=1)
    with simulator as endpoint, rig.installed(endpoint, databases[0]) as fleetweb:
        took, log = rig.timed(lambda: fleetweb.run("sync", timeout=3600)), rig.azure_log(endpoint)
    least = CLUSTERS + 1 - AKS_BURST  # A call a second: each cluster's windows, and the versions.
    yield (
        "First sync in one subscription and region",
        f"{took:.0f} s, {took / least:.2f}x the least, {log['throttled']} throttled",
    )
