"""python -m benchmarks.faults --faults 1000 --seed 1"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean

from benchmarks.faults import actions, rounds
from benchmarks.faults.decks import Dealer
from benchmarks.faults.latency import Delay
from benchmarks.faults.sites import (
    FLUSH_REDIS,
    KILL_EMBEDDED,
    KILL_WORKERS,
    RESTART_POSTGRES,
    RESTART_REDIS,
    Stuck,
)
from benchmarks.faults.traps import PHASES
from benchmarks.faults.troubles import Ambush
from tests.servers import DeadlockError

# The blows of each site's rounds, in turn. The two sites of a kind share the decks.
SITES = {
    "embedded-1": [KILL_EMBEDDED],
    "embedded-2": [KILL_EMBEDDED],
    "production-1": [KILL_WORKERS, RESTART_POSTGRES, KILL_WORKERS, FLUSH_REDIS],
    "production-2": [RESTART_REDIS, KILL_WORKERS, RESTART_POSTGRES, KILL_WORKERS],
}


@dataclass
class Tally:
    verdicts: list[rounds.Verdict] = field(default_factory=list)
    blows: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    delays_by_site: dict[str, list[Delay]] = field(default_factory=dict)

    @property
    def faults(self) -> int:
        return sum(len(each.struck) for each in self.verdicts)


def campaign(name: str, folder: Path, options: argparse.Namespace, tally: Tally) -> None:
    deadline = time.monotonic() + 60 * options.minutes
    kind, _, number = name.partition("-")
    dealer = Dealer(f"{options.seed} {kind}", int(number) - 1, 2)
    folder.mkdir()
    latency_seed = f"{options.seed} {name}" if options.latency == "varying" else None
    stage = rounds.stage(folder, production=kind == "production", latency_seed=latency_seed)
    try:
        with stage as (site, azure):
            tally.delays_by_site[name] = azure.delays
            for turn, blow in enumerate(islice(cycle(SITES[name]), options.faults), 1):
                ambush = Ambush(site, blow)
                verdicts = rounds.play(azure, [ambush], dealer.deal(ambush), turn)
                problems = [
                    f"{name}, round {turn}, lane {lane}, {each.action} {each.struck}: {problem}"
                    for lane, each in enumerate(verdicts)
                    for problem in each.violations
                ]
                tally.verdicts += verdicts
                tally.blows += [blow] * ambush.count
                tally.problems += problems
                progress = f"{time.strftime('%T')} {name}, round {turn}: {tally.faults} so far"
                print(progress, *problems, sep="\n  ", file=sys.stderr)
                if tally.faults >= options.faults or time.monotonic() > deadline:
                    return
    except (Stuck, OSError, DeadlockError) as error:
        tally.problems.append(f"{name}: {error}")


def report(tally: Tally, seconds: float) -> None:
    verdicts = tally.verdicts
    struck = Counter(name for each in verdicts for name in each.struck)
    for name, count in sorted(struck.items()):
        print(f"{count:5}  {name}")
    print(f"{struck.total():5}  faults in {len(verdicts)} actions, in {seconds:.0f} s")
    print("Blows:", dict(Counter(tally.blows)))
    for kill in (KILL_EMBEDDED, KILL_WORKERS):
        met = {(each.action, name) for each in verdicts for name in each.struck if kill in name}
        print(f"{kill}: {len(met)} of {len(actions.WRITES) * len(PHASES)} writes and phases")
    print("Actions:", dict(Counter(state for each in verdicts for state in each.states)))
    print(f"Longest difference from Azure: {max((each.lag for each in verdicts), default=0):.0f} s")
    if delays := [delay for delays in tally.delays_by_site.values() for delay in delays]:
        mean = fmean(delay.request_seconds + delay.reply_seconds for delay in delays)
        outlier_count = sum(delay.is_outlier for delay in delays)
        print(f"Latency: mean {mean:.1f} s in {len(delays)} replies, {outlier_count} very slow")
    print(f"Load average: {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores")
    print(f"Violations: {len(tally.problems)}", *tally.problems, sep="\n  ")


def main() -> int:
    parser = argparse.ArgumentParser(description="Inject faults into real fleetweb processes.")
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=int, default=45, help="start no round after this long")
    parser.add_argument("--sites", nargs="+", choices=SITES, default=list(SITES))
    parser.add_argument(
        "--latency",
        choices=["varying", "none"],
        default="varying",
        help="varying: 0.2 to 3 s for each reply, and 10 to 20 s for one in a hundred",
    )
    options = parser.parse_args()
    folder, tally = Path(tempfile.mkdtemp(prefix="fleetweb-faults-")), Tally()
    began = time.monotonic()
    with ThreadPoolExecutor(len(options.sites)) as pool:
        for running in [
            pool.submit(campaign, name, folder / name, options, tally) for name in options.sites
        ]:
            running.result()
    report(tally, time.monotonic() - began)
    if tally.faults < options.faults:
        print(f"Fewer than {options.faults} faults struck.")
    if tally.problems or tally.faults < options.faults:
        print(f"The processes' logs are in {folder}.")
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
