"""How well the planner agrees with the simulator. This says nothing about Azure itself."""

import argparse
from dataclasses import dataclass, replace
from datetime import timedelta
from statistics import fmean, median

from apps.planning.forecast import History, PastUpgrade, Rollout, predict
from apps.planning.placement import place
from apps.planning.progress import COMPLETED, FAILED, PENDING
from apps.planning.readiness import BLOCK, WARN, Situation, assess
from apps.planning.strategy import APPROVAL, parse_stages
from benchmarks.estates import Estate

COVERAGE = (0.85, 0.97)
MEDIAN_ERROR = 0.10
PAST_RUNS = 3
# The warnings that predict a failure: little room to surge, and AKS Automatic, which never blocks.
FAILURE_WARNINGS = (("quota", WARN), ("subnet", WARN), ("unsupported_member", WARN))
PATIENCE = timedelta(days=365)
STALLED_AFTER = timedelta(days=120)


@dataclass(frozen=True, slots=True)
class Finish:
    within_p90: bool
    error: float  # Of P50, as a share of the run's real length.
    blocked: bool
    windowed: bool


@dataclass(frozen=True, slots=True)
class Trouble:
    """Members, each named with its estate."""

    hit: set[str]  # Failed or stalled.
    blocked: set[str]
    warned: set[str]  # With one of FAILURE_WARNINGS.
    completed: set[str]


def finish(seed: str) -> Finish:
    """Forecast a healthy fleet's run from its past ones, then let it happen."""
    estate = Estate(seed)
    history = _history(estate)
    world, run = estate.world, estate.add_run("run", estate.target)
    known, start = _situation(estate, run), world.now
    forecast = predict(
        Rollout(
            known.upgrade, known.placement, start, known.clusters, known.catalogues, history=history
        )
    )
    blocked = any(each.severity == BLOCK for each in assess(replace(known, forecast=forecast)))
    status = world.play(run, estate.approval, PATIENCE).status
    if status.state != COMPLETED or not (status.completed_at and forecast.p50 and forecast.p90):
        raise RuntimeError(f"Healthy estate {seed} ended {status.state}. {forecast.limit}")
    end = status.completed_at
    windowed = any(cluster.windows for cluster in known.clusters.values())
    return Finish(end <= forecast.p90, abs(forecast.p50 - end) / (end - start), blocked, windowed)


def trouble(seed: str) -> Trouble:
    """Check a fleet with planted problems, then run it whatever the check said."""
    estate = Estate(seed, troubled=True)
    world, run = estate.world, estate.add_run("run", estate.target)
    findings = assess(replace(_situation(estate, run), deadline=world.now + STALLED_AFTER))
    members = world.play(run, estate.approval, STALLED_AFTER).members
    return Trouble(
        {f"{seed} {each.name}" for each in members if each.status.state in (FAILED, PENDING)},
        {f"{seed} {each.member}" for each in findings if each.severity == BLOCK},
        {
            f"{seed} {each.member}"
            for each in findings
            if (each.code, each.severity) in FAILURE_WARNINGS
        },
        {f"{seed} {each.name}" for each in members if each.status.state == COMPLETED},
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--estates", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    seeds = [f"{options.seed}/{number}" for number in range(options.estates)]

    finishes = [finish(seed) for seed in seeds]
    coverage = fmean(each.within_p90 for each in finishes)
    error = median(each.error for each in finishes)
    healthy_blocked = sum(each.blocked for each in finishes)
    print(f"Finishes within P90: {coverage:.1%} (goal {COVERAGE[0]:.0%} to {COVERAGE[1]:.0%})")
    print(f"Median P50 error: {error:.1%} (goal under {MEDIAN_ERROR:.0%})")
    if plain := [each.error for each in finishes if not each.windowed]:
        print(f"  on the {len(plain)} estates without windows: {median(plain):.1%}")
    print(f"Healthy fleets blocked: {healthy_blocked} of {len(finishes)}")

    troubles = [trouble(seed) for seed in seeds]
    hit = sum(len(each.hit) for each in troubles)
    missed = sorted(name for each in troubles for name in each.hit - each.blocked - each.warned)
    warned = sum(len(each.hit & each.warned - each.blocked) for each in troubles)
    spared = sum(len(each.blocked & each.completed) for each in troubles)
    print(f"Failed or stalled members flagged beforehand: {hit - len(missed)} of {hit}", *missed)
    print(f"  with a warning only: {warned}")
    print(f"Blocked members that completed all the same: {spared}")

    agrees = COVERAGE[0] <= coverage <= COVERAGE[1] and error < MEDIAN_ERROR
    return 0 if agrees and not healthy_blocked and not missed else 1


def _history(estate: Estate) -> History:
    """Past runs as a new installation finds them: with Azure's times only."""
    upgrades, approvals = [], []
    for patch in range(1, PAST_RUNS + 1):
        run = estate.add_run(f"past-{patch}", f"1.{estate.minor}.{patch}")
        progress = estate.world.play(run, estate.approval, PATIENCE)
        for member in progress.members:
            began, ended = member.status.started_at, member.status.completed_at
            if member.status.state == COMPLETED and began and ended:
                upgrades.append(PastUpgrade(member.cluster_key, estate.type, began, ended))
        for gate in progress.gates():
            began, ended = gate.status.started_at, gate.status.completed_at
            if gate.gate.type == APPROVAL and began and ended:
                approvals.append(ended - began)
        estate.world.now += timedelta(days=estate.random.uniform(7, 14))
    return History(upgrades, approvals)


def _situation(estate: Estate, run: str) -> Situation:
    world = estate.world
    clusters = world.clusters()
    placement = place(parse_stages(estate.stages), world.members())
    known = Situation(
        world.upgrade(run), placement, world.now, clusters, world.catalogues(clusters)
    )
    return replace(known, evidence=world.evidence(known))


if __name__ == "__main__":
    raise SystemExit(main())
