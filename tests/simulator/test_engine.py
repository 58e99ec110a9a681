from datetime import timedelta

import pytest

from apps.simulator.builder import weekly_window
from apps.simulator.clusters import Pool
from apps.simulator.wire import ArmError
from tests.simulator.support import APPROVAL, MONDAY, group, member, populate, stage

SATURDAY = weekly_window("Saturday", "22:00", 4, "+09:00")


@pytest.mark.parametrize(
    ("sizes", "stages", "window", "lag", "finish"),
    [
        ({"a": 4}, [], None, 0, "01-04 12:00"),
        (
            {"a": 3, "b": 1, "c": 5},
            [
                stage("one", group("a"), group("b"), afterStageWaitInSeconds=3600),
                stage("two", group("c", maxConcurrency="2")),
            ],
            None,
            0,
            "01-04 14:30",
        ),
        ({"a": 7}, [stage("s", group("a", maxConcurrency="25%"))], None, 0, "01-04 14:15"),
        ({"a": 7}, [stage("s", group("a", maxConcurrency="50%"))], None, 0, "01-04 11:15"),
        (
            {"a": 3, "b": 3},
            [stage("s", *(group(name, maxConcurrency="2") for name in "ab"), maxConcurrency="2")],
            None,
            0,
            "01-04 11:15",
        ),
        ({"a": 1}, [], SATURDAY, 0, "01-09 13:45"),
        ({"a": 50}, [], SATURDAY, 0, "03-06 14:30"),
        ({"a": 50}, [], SATURDAY, 60, "04-03 15:30"),
    ],
)
def test_one_jump_of_the_clock_gives_the_exact_finish(
    simulator, fleet, clock, sizes, stages, window, lag, finish
):
    simulator.options.window_lag = timedelta(minutes=lag)
    populate(simulator, fleet, sizes, window=window, duration=timedelta(minutes=45))
    run = simulator.add_run(fleet, stages=stages, start=True)

    clock.advance(weeks=20)

    assert simulator.run(run).state == "Completed"
    assert f"{simulator.run(run).step.ended:%m-%d %H:%M}" == finish


@pytest.mark.parametrize(("approval", "finish"), [(30, 140), (180, 200)])
def test_a_wait_and_a_gate_run_side_by_side(simulator, fleet, clock, approval, finish):
    populate(simulator, fleet, {"a": 1, "b": 1})
    stages = [stage("a", afterStageWaitInSeconds=7200, afterGates=APPROVAL), stage("b")]
    run = simulator.add_run(fleet, stages=stages)
    simulator.start(run, approve_after=timedelta(minutes=approval))

    clock.advance(days=1)

    assert simulator.run(run).step.ended == MONDAY + timedelta(minutes=finish)


def test_target_is_reported_at_once_and_pools_succeed_in_turn(simulator, fleet, clock):
    [cluster] = populate(simulator, fleet, {"a": 1}, pools=[Pool("system"), Pool("apps")])
    old_image = simulator.cluster(cluster).pools[0].image
    simulator.add_run(fleet, start=True)

    seen = []
    for _ in range(3):
        clock.advance(seconds=200)
        now = simulator.cluster(cluster)
        assert {str(now.version), *(pool.version for pool in now.pools)} == {"1.36.3"}
        seen.append((now.state, *(pool.state for pool in now.pools)))

    assert seen == [
        ("Upgrading", "Upgrading", "Upgrading"),
        ("Upgrading", "Succeeded", "Upgrading"),
        ("Succeeded", "Succeeded", "Succeeded"),
    ]
    assert simulator.cluster(cluster).pools[0].image > old_image


def test_a_waiting_member_keeps_its_start_time_and_holds_nobody_up(simulator, fleet, clock):
    populate(simulator, fleet, {"a": 1}, window=SATURDAY)
    populate(simulator, fleet, {"b": 1})
    run = simulator.add_run(fleet, start=True)

    clock.advance(hours=1)
    assert simulator.member_states(run) == {"a0": "Pending", "b0": "Completed"}
    assert simulator.run(run).state == "Pending"
    assert "2027-01-09T13:00:00Z" in member(simulator, run, "a0").message

    clock.advance(weeks=1)
    assert member(simulator, run, "a0").started == MONDAY + timedelta(minutes=10)


def test_an_open_window_goes_before_no_window(simulator, fleet):
    populate(simulator, fleet, {"a": 1})
    populate(simulator, fleet, {"b": 1}, window=weekly_window("Monday", "08:00"))

    run = simulator.add_run(fleet, start=True)

    assert simulator.member_states(run) == {"a0": "NotStarted", "b0": "Running"}


def test_removing_a_window_releases_the_member(simulator, fleet):
    [cluster] = populate(simulator, fleet, {"a": 1}, window=SATURDAY)
    run = simulator.add_run(fleet, start=True)

    simulator.delete(f"{cluster}/maintenanceConfigurations/aksManagedAutoUpgradeSchedule")

    assert simulator.member_states(run) == {"a0": "Running"}


def test_a_failure_halts_the_run_and_a_restart_retries_it(simulator, fleet, clock):
    [broken] = populate(simulator, fleet, {"a": 1}, drain_failure=True)
    populate(simulator, fleet, {"b": 2}, duration=timedelta(minutes=30))
    run = simulator.add_run(fleet, stages=[stage("s", group("a"), group("b"))], start=True)

    clock.advance(minutes=15)
    assert simulator.run(run).state == "Stopping"
    clock.advance(hours=5)
    assert simulator.run(run).state == "Failed"
    assert simulator.member_states(run) == {"a0": "Failed", "b0": "Completed", "b1": "NotStarted"}
    assert "Too Many Requests" in member(simulator, run, "a0").error["message"]

    simulator.change_cluster(broken, drain_failure=False)
    simulator.start(run)
    clock.advance(hours=1)
    assert set(simulator.member_states(run).values()) == {"Completed"}


@pytest.mark.parametrize(("stage_limit", "state"), [("34%", "Completed"), ("1", "Failed")])
def test_failures_within_both_limits_still_complete(simulator, fleet, stage_limit, state):
    populate(simulator, fleet, {"a": 2}, stopped=True)
    populate(simulator, fleet, {"b": 1}, version="1.36.3", image_age=timedelta())
    groups = group("a", maxAllowedFailures="2"), group("b")

    stages = [stage("s", *groups, maxAllowedFailures=stage_limit)]
    run = simulator.add_run(fleet, stages=stages, start=True)

    assert simulator.run(run).state == state


def test_a_stop_lets_the_upgrade_in_flight_finish(simulator, fleet, clock):
    populate(simulator, fleet, {"a": 2})
    run = simulator.add_run(fleet, start=True)

    simulator.stop(run)
    assert simulator.run(run).state == "Stopping"
    clock.advance(hours=1)

    assert simulator.run(run).state == "Stopped"
    assert simulator.member_states(run) == {"a0": "Completed", "a1": "NotStarted"}


def test_skipping_a_stage_takes_its_gate_and_wait_but_running_work_stays(simulator, fleet):
    populate(simulator, fleet, {"a": 1, "b": 1})
    stages = [stage("a", beforeGates=APPROVAL, afterStageWaitInSeconds=600), stage("b")]
    run = simulator.add_run(fleet, stages=stages, start=True)
    [gate] = simulator.pending_gates(run)

    simulator.skip(run, "a", "Stage")

    assert simulator.get(gate)["properties"]["state"] == "Skipped"
    assert simulator.member_states(run) == {"a0": "Skipped", "b0": "Running"}
    with pytest.raises(ArmError, match="is running"):
        simulator.skip(run, "b0")


def test_a_scheduled_gate_opens_by_itself(simulator, fleet, clock):
    populate(simulator, fleet, {"a": 1})
    when = {"startDay": "Monday", "startTime": "09:30", "utcOffset": "+01:00"}
    gates = [{"type": "ScheduledStart", "scheduledStartConfiguration": when}]
    run = simulator.add_run(fleet, stages=[stage("a", beforeGates=gates)], start=True)

    clock.advance(weeks=2)

    assert member(simulator, run, "a0").started == MONDAY + timedelta(weeks=1, minutes=-30)


@pytest.mark.parametrize(
    ("selector", "chosen"),
    [("env=dev", "a"), ("env!=dev", "bc"), ("env in (dev, prod),env", "ab"), ("!env", "c")],
)
def test_selectors_choose_members(simulator, fleet, selector, chosen):
    for name, labels in {"a": {"env": "dev"}, "b": {"env": "prod"}, "c": {}}.items():
        simulator.add_member(fleet, name, labels=labels)

    run = simulator.add_run(fleet, stages=[{"name": "s", "memberSelector": {"byLabel": selector}}])

    assert "".join(simulator.member_states(run)) == chosen


def test_a_release_fires_only_the_profiles_that_follow_it(simulator, fleet):
    populate(simulator, fleet, {"a": 1})
    stable = simulator.add_profile(fleet, "stable")
    simulator.add_profile(fleet, "rapid", "Rapid")

    simulator.release("1.36.4")

    [run] = simulator.get(f"{fleet}/updateRuns")["value"]
    assert run["properties"]["autoUpgradeProfileId"] == stable
    assert simulator.run(run["id"]).state == "Running"
    assert simulator.call("POST", f"{stable}/generateUpdateRun") == {"id": run["id"]}
