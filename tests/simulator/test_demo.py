from collections import Counter
from datetime import timedelta

import pytest

from apps.simulator.demo import demo_estate


@pytest.fixture
def simulator(clock):
    return demo_estate(clock)


def fleet_named(simulator, name):
    with simulator.present() as azure:
        return next(fleet for fleet in azure.fleets.values() if fleet.name == name)


@pytest.mark.parametrize(("asked", "built"), [(1, 46), (120, 120), (333, 333)])
@pytest.mark.parametrize("days", [0, 3, 200])
def test_every_story_is_told_at_any_size_on_any_day(clock, asked, built, days):
    clock.advance(days=days)

    with demo_estate(clock, asked, seed=days).present() as azure:
        runs = [run for fleet in azure.fleets.values() for run in fleet.runs.values()]

    assert len(azure.clusters) == built
    states = Counter(run.state for run in runs)
    assert states == {"Completed": 15, "Running": 1, "Pending": 1, "Failed": 1}
    failed = (run for run in runs if any(each.state == "Failed" for each in run.members()))
    assert sorted(run.state for run in failed) == ["Completed", "Failed"]


def test_the_moving_run_keeps_moving_for_twenty_minutes(simulator, clock):
    run = fleet_named(simulator, "storefront").runs["upgrade-1-36-3"].id
    done = []
    for _ in range(5):
        clock.advance(minutes=4)
        states = Counter(simulator.member_states(run).values())
        assert states["Running"]
        assert states["Pending"]
        done.append(states["Completed"])

    assert done == sorted(set(done))


def test_a_sandbox_run_takes_about_two_minutes(simulator, clock):
    fleet = fleet_named(simulator, "sandbox")
    strategy = fleet.strategies["canary-staging-prod"].id
    run = simulator.add_run(fleet.id, "next", "1.37.1", strategy=strategy, start=True)

    clock.advance(seconds=17)
    simulator.approve(run)
    clock.advance(minutes=3)

    finished = simulator.run(run).step
    assert finished.state == "Completed"
    assert timedelta(seconds=100) < finished.ended - finished.started < timedelta(seconds=140)


def test_two_kiosks_fail_once_each(simulator, clock):
    fleet = fleet_named(simulator, "kiosks")
    strategy = fleet.strategies["pilot-then-stores"].id
    first, second = (simulator.add_run(fleet.id, name, strategy=strategy) for name in "ab")
    failed = []
    for run in (first, second):
        simulator.skip(run, "kiosk-vienna")
    for run in (first, first, second):
        simulator.start(run)
        clock.advance(seconds=40)
        states = simulator.member_states(run)
        failed.append((simulator.run(run).state, [k for k in states if states[k] == "Failed"]))

    assert failed == [("Failed", ["kiosk-pilot"]), ("Completed", ["kiosk-oslo"]), ("Completed", [])]


def test_reading_everything_at_once_meets_no_throttle(simulator, ask):
    statuses = Counter()
    for subscription in ask("GET", "/subscriptions").json["value"]:
        listing = f"{subscription['id']}/providers/Microsoft.ContainerService/managedClusters"
        for cluster in ask("GET", listing).json["value"]:
            for part in ("maintenanceConfigurations", "upgradeProfiles/default", "agentPools"):
                statuses[ask("GET", f"{cluster['id']}/{part}").status_code] += 1

    assert statuses == {200: 119 * 3}
