from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from apps.simulator.app import Simulator
from apps.simulator.builder import weekly_window
from tests.simulator.support import APPROVAL, Clock, group, populate, stage

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)
limits = st.integers(1, 4)
groups = st.tuples(st.integers(1, 4), limits, st.booleans(), st.booleans())
plans = st.lists(
    st.tuples(st.lists(groups, min_size=1, max_size=3), limits), min_size=1, max_size=3
)


def launch(plan, approve_after):
    clock = Clock()
    simulator = Simulator(clock, noise=0.5)
    fleet, stages = simulator.add_fleet(), []
    for number, (shapes, stage_limit) in enumerate(plan):
        stages.append({**stage(f"s{number}", maxConcurrency=str(stage_limit)), "groups": []})
        for letter, (size, limit, gated, windowed) in zip("abc", shapes, strict=False):
            name = f"s{number}{letter}"
            populate(simulator, fleet, {name: size}, window=weekly_window() if windowed else None)
            gates = APPROVAL if gated else []
            stages[-1]["groups"].append(group(name, maxConcurrency=str(limit), beforeGates=gates))
    run = simulator.add_run(fleet, stages=stages)
    simulator.start(run, approve_after=approve_after)
    return simulator, clock, run


@quick
@given(plans)
def test_concurrency_is_never_exceeded_and_every_member_finishes(plan):
    simulator, clock, run_id = launch(plan, timedelta(minutes=7))

    def upgrading(each):
        return sum(member.state == "Running" for member in each.members)

    for _ in range(2000):
        run = simulator.run(run_id)
        for played, (shapes, stage_limit) in zip(run.stages, plan, strict=True):
            assert sum(map(upgrading, played.groups)) <= stage_limit
            assert all(upgrading(g) <= s[1] for g, s in zip(played.groups, shapes, strict=True))
        clock.advance(minutes=3 if run.state == "Running" else 60)
        if run.state == "Completed":
            break

    assert set(simulator.member_states(run_id).values()) == {"Completed"}


@quick
@given(plans)
def test_nothing_passes_a_gate_that_nobody_approved(plan):
    simulator, clock, run = launch(plan, None)

    clock.advance(weeks=30)

    blocked = False
    for played in simulator.run(run).stages:
        for each in played.groups:
            expected = "NotStarted" if blocked or each.before else "Completed"
            assert {member.state for member in each.members} == {expected}
        blocked = blocked or any(each.before for each in played.groups)


@quick
@given(plans, st.lists(st.integers(1, 3000), max_size=20))
def test_the_result_does_not_depend_on_when_anyone_looks(plan, pauses):
    results = []
    for looks in (pauses, []):
        simulator, clock, run = launch(plan, timedelta(minutes=7))
        for minutes in looks:
            clock.advance(minutes=minutes)
            simulator.get(run)
        clock.advance(weeks=30)
        results.append(simulator.get(run))

    assert results[0] == results[1]
