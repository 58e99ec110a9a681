import argparse
import json
import random
import subprocess
import sys

from benchmarks.speed import browsing, crowd, fairness, serving, syncing

SLOW_PARTS = ("throttle", "soak", "fleets", "reviews")


def routes(options):
    timings = {}
    for clusters in options.sizes:
        for database in options.databases:
            yield from serving.measure(clusters, database, options.seed, timings)
    columns = [(clusters, database) for clusters in options.sizes for database in options.databases]
    yield (
        "p95 in ms, slowest first",
        " ".join(f"{size}/{name[:2]}".rjust(9) for size, name in columns),
    )
    for kind, times in sorted(timings.items(), key=lambda item: -max(item[1].values())):
        yield (
            kind,
            " ".join(
                f"{times[each] * 1000:9.0f}" if each in times else " " * 9 for each in columns
            ),
        )


def azure_cli(options):
    if not options.az:
        yield "Azure CLI", "not measured; give --az"
        return
    command = [
        "unshare",
        "--net",
        "--map-root-user",
        sys.executable,
        "-m",
        "benchmarks.speed.azure_cli",
    ]
    timings = json.loads(subprocess.check_output([*command, options.az, str(options.seed)]))
    yield "`az rest` reading the run of 1,000 members", f"{timings['rest'] * 1000:.0f} ms"
    yield "`az aks list` of 1,000 clusters", f"{timings['list']:.1f} s"


PARTS = {
    "sync": lambda options: syncing.against_a_script(options.seed, options.databases),
    "az": azure_cli,
    "routes": routes,
    "browser": lambda options: browsing.in_chromium(options.seed, options.databases),
    "throttle": lambda options: syncing.against_the_throttle(options.seed, options.databases),
    "soak": lambda options: crowd.soak(options.seed, options.databases),
    "fleets": lambda options: fairness.measure_many_fleets(options.seed, options.databases),
    "reviews": lambda options: fairness.measure_first_reviews(
        max(options.sizes), options.seed, options.databases
    ),
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.speed")
parser.add_argument(
    "--parts", nargs="+", choices=PARTS, default=[p for p in PARTS if p not in SLOW_PARTS]
)
parser.add_argument(
    "--sizes", nargs="+", type=int, choices=[100, 1000, 10_000], default=[100, 1000, 10_000]
)
parser.add_argument(
    "--databases", nargs="+", choices=["sqlite", "postgres"], default=["sqlite", "postgres"]
)
parser.add_argument("--seed", type=int, default=random.randrange(10**6))
parser.add_argument("--az", help="the Azure CLI, installed in an environment of its own")
arguments = parser.parse_args()
print(f"Seed {arguments.seed}")
for part in arguments.parts:
    for what, figure in PARTS[part](arguments):
        print(f"{what:<62} {figure}", flush=True)
