from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.planning.forecast import Assumptions, Change, Rollout, fit, predict
from apps.planning.placement import place
from apps.planning.progress import NODE_IMAGE_ONLY, Upgrade
from apps.planning.strategy import parse_stages
from apps.planning.windows import Span, Window
from tests.planning.planner_builders import (
    MONDAY,
    REGION,
    UPGRADE,
    at,
    catalogue,
    cluster,
    current,
    daily,
    estate,
    many,
    saturday,
    stage,
    weekly,
    window,
)

GATE = [{"type": "Approval"}]
LAST_FRIDAY = {"relativeMonthly": {"intervalMonths": 1, "dayOfWeek": "Friday", "weekIndex": "Last"}}


def rollout(groups, stages=(), approval=0, lag=0, **fields):
    placement, clusters = estate(groups, stages)
    plain = Rollout(
        UPGRADE, placement, MONDAY, clusters, assumptions=Assumptions(45, approval, lag)
    )
    return replace(plain, **fields)


def gated(approval):
    stages = [stage("one", "a", afterStageWaitInSeconds=7200, afterGates=GATE), stage("two", "b")]
    return rollout({"a": many(1, "a"), "b": many(1, "b")}, stages, approval)


FINISHES = {
    "no strategy": (rollout({"": many(4)}), "01-04 12:00"),
    "two stages and a wait": (
        rollout(
            {"a": many(3, "a"), "b": many(1, "b"), "c": many(5)},
            [stage("one", "a", "b", afterStageWaitInSeconds=3600), stage("two", ("c", 2))],
        ),
        "01-04 14:30",
    ),
    "a quarter of seven": (rollout({"g": many(7)}, [stage("s", ("g", "25%"))]), "01-04 14:15"),
    "half of seven": (rollout({"g": many(7)}, [stage("s", ("g", "50%"))]), "01-04 11:15"),
    "the stage caps its groups": (
        rollout(
            {"a": many(3, "a"), "b": many(3, "b")},
            [stage("s", ("a", 2), ("b", 2), maxConcurrency="2")],
        ),
        "01-04 11:15",
    ),
    "the wait outlasts the approval": (gated(30), "01-04 12:30"),
    "the approval outlasts the wait": (gated(180), "01-04 13:30"),
    "nothing starts as a window closes": (rollout({"": many(5, window=daily())}), "01-05 08:45"),
    "a weekly window": (rollout({"": many(1, window=saturday())}), "01-09 13:45"),
    "dates that are not allowed": (
        rollout(
            {
                "": many(
                    1,
                    window=saturday(notAllowedDates=[{"start": "2027-01-09", "end": "2027-01-17"}]),
                )
            }
        ),
        "01-23 13:45",
    ),
    "images have a window of their own": (
        rollout({"": many(1, window=saturday())}, upgrade=Upgrade(NODE_IMAGE_ONLY)),
        "01-04 09:45",
    ),
    "a monthly window": (
        rollout({"": many(1, window=window(LAST_FRIDAY, "01:00"))}),
        "01-29 01:45",
    ),
    "fifty on Saturdays": (rollout({"": many(50, window=saturday())}), "03-06 14:30"),
    "fifty with a lag": (rollout({"": many(50, window=saturday())}, lag=60), "04-03 15:30"),
    "no lag in an open window": (rollout({"": many(1, window=daily())}, lag=60), "01-04 09:45"),
    "an open window goes first": (
        rollout({"": [*many(4, "a"), cluster("z", window=daily())]}),
        "01-04 12:45",
    ),
    "a closed window holds up nobody": (
        rollout({"": [cluster("a", window=daily("11:00")), *many(2)]}),
        "01-04 11:45",
    ),
    "members at the target or excluded take no time": (
        rollout({"": [current("a", window=saturday()), *many(2)]}, excluded={"c0000"}),
        "01-04 09:45",
    ),
    "an old image is renewed at the target version": (
        rollout({"": [cluster("a", "1.36.2"), cluster("ahead", "1.37.1")]}),
        "01-04 09:45",
    ),
    "an empty group's gate is skipped": (
        rollout(
            {"a": many(1)},
            [{"name": "s", "groups": [{"name": "a"}, {"name": "none", "beforeGates": GATE}]}],
            approval=600,
        ),
        "01-04 09:45",
    ),
    "a scheduled start": (
        rollout(
            {"a": many(1)},
            [
                stage(
                    "s",
                    "a",
                    beforeGates=[
                        {
                            "type": "ScheduledStart",
                            "scheduledStartConfiguration": {
                                "startDay": "Wednesday",
                                "startTime": "02:00",
                                "utcOffset": "+01:00",
                            },
                        }
                    ],
                )
            ],
        ),
        "01-06 01:45",
    ),
    "a freeze lets an upgrade end but none start": (
        rollout({"": many(2)}, freezes=[Span(at("01-04 09:30"), at("01-06 00:00"))]),
        "01-06 00:45",
    ),
    "a freeze over a window": (
        rollout({"": many(1, window=saturday())}, freezes=[Span(MONDAY, at("01-11 00:00"))]),
        "01-16 13:45",
    ),
    "nobody to upgrade": (rollout({}), "01-04 09:00"),
}


@pytest.mark.parametrize(("planned", "finish"), FINISHES.values(), ids=FINISHES)
def test_the_finish(planned, finish):
    forecast = predict(planned)
    assert forecast.p50 == forecast.p90 == at(finish)


@pytest.mark.parametrize(
    ("planned", "reason"),
    [
        (rollout({"": many(1)}, catalogues={REGION: catalogue(range(32, 36))}), "westeurope"),
        (rollout({"": many(1, window=Window("Unclear"))}), "c0000"),
        (rollout({"": many(1, window=saturday(startDate="2123-01-01"))}), "c0000"),
        (rollout({"": many(1, window=saturday())}, lag=300), "would not finish"),
        (gated(1e15), "would not finish"),
    ],
)
def test_no_date_comes_with_a_reason(planned, reason):
    forecast = predict(planned)
    assert (forecast.p50, forecast.p90) == (None, None)
    assert reason in forecast.limit


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("no strategy", "group default, 1 at a time"),
        ("fifty on Saturdays", "Every week on Saturday"),
        ("the wait outlasts the approval", "waits after stages"),
        ("the approval outlasts the wait", "approvals"),
        ("a scheduled start", "scheduled starts"),
        ("a freeze over a window", "freezes"),
    ],
)
def test_the_limit_is_named(case, cause):
    assert cause in predict(FINISHES[case][0]).limit


def test_the_schedule_shows_who_waits_for_a_window():
    slots = predict(rollout({"": many(5, window=daily())})).slots
    assert [slot.waited_for_window for slot in slots] == [False] * 4 + [True]
    assert (slots[-1].ready, slots[-1].start) == (MONDAY, at("01-05 08:00"))


def test_the_schedule_shows_gates_and_waits():
    pauses = predict(gated(30)).stages[0].pauses
    assert [(each.kind, each.start, each.end) for each in pauses] == [
        ("Approval", at("01-04 09:45"), at("01-04 10:15")),
        ("Wait", at("01-04 09:45"), at("01-04 11:45")),
    ]


def test_what_was_not_read_is_stated():
    forecast = predict(rollout({"": many(2, windows=None)}))
    assert "Windows have not been read for 2 clusters; none are assumed." in forecast.assumptions


def test_without_overrides_there_is_a_range_and_it_never_wavers():
    planned = rollout({"": many(6)}, assumptions=Assumptions())
    assert predict(planned) == predict(planned)
    assert MONDAY < predict(planned).p50 < predict(planned).p90


WINDOWS = st.sampled_from([None, daily(), daily("22:00"), saturday(), weekly("Monday", "10:00")])
GROUPS = st.lists(st.tuples(st.lists(WINDOWS, max_size=6), st.integers(1, 4)), max_size=3)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(GROUPS, st.integers(1, 5), st.booleans())
def test_a_schedule_keeps_every_rule(shapes, cap, exact):
    groups = {
        f"g{index}": [cluster(f"c{index}{n}", window=each) for n, each in enumerate(windows)]
        for index, (windows, _) in enumerate(shapes)
    }
    limits = [(f"g{index}", limit) for index, (_, limit) in enumerate(shapes)]
    freeze = Span(at("01-04 10:00"), at("01-05 09:00"))
    planned = rollout(groups, [stage("s", *limits, maxConcurrency=str(cap))], freezes=[freeze])
    forecast = predict(planned if exact else replace(planned, assumptions=Assumptions()))

    windows = {each.name: each.window_for("Full") for each in planned.clusters.values()}
    assert sorted(slot.member for slot in forecast.slots) == sorted(windows)
    assert forecast.p50 <= forecast.p90
    assert forecast.peak <= cap
    for group in forecast.stages[0].groups:
        for slot in group.slots:
            assert sum(o.start <= slot.start < o.end for o in group.slots) <= group.concurrency
            assert not freeze.start <= slot.start < freeze.end
            if own := windows[slot.member]:
                assert own.next_opening(slot.start).start <= slot.start


def test_the_smallest_concurrency_that_meets_a_deadline():
    stages = [stage("s", "g", afterGates=GATE, future={"kept": True})]
    result = fit(rollout({"g": many(50, window=saturday())}, stages), stages, at("01-10 00:00"))

    assert result.changes == (Change("s", "g", 1, 9),)
    assert result.stages == [stage("s", ("g", 9), afterGates=GATE, future={"kept": True})]
    assert (result.forecast.p90, result.forecast.peak) == (at("01-09 17:30"), 9)
    assert stages[0]["groups"][0]["maxConcurrency"] == "1"


def test_a_fit_leaves_alone_what_does_not_matter():
    stages = [stage("first", "canary"), stage("rest", "small", "large")]
    groups = {"canary": many(2, "a"), "small": many(2, "b"), "large": many(20, window=saturday())}
    result = fit(rollout(groups, stages), stages, at("01-10 00:00"))
    assert result.changes == (Change("rest", "large", 1, 4),)


def test_a_deadline_that_is_met_changes_nothing():
    result = fit(rollout({"": many(2)}), [], at("01-05 00:00"))
    assert (result.stages, result.changes) == ([], ())


@pytest.mark.parametrize("names", [("a", "b"), ("a", "")])
def test_a_run_without_a_strategy_is_given_one(names):
    planned = rollout({name: many(4, f"{name}x") for name in names})
    result = fit(planned, [], at("01-04 12:00"))
    assert (result.forecast.p90, result.forecast.peak) == (at("01-04 12:00"), 2)
    assert len(place(parse_stages(result.stages), planned.run.members).members) == 8


def test_a_stage_with_only_a_selector_is_fitted():
    stages = [{"name": "s", "memberSelector": {"byLabel": "!x"}, "maxConcurrency": "1"}]
    result = fit(rollout({"": many(8)}, stages), stages, at("01-04 12:00"))
    assert (result.changes, result.forecast.p90) == ((Change("s", "", 1, 2),), at("01-04 12:00"))


def test_the_windows_in_the_way_are_named():
    groups = {"g": [cluster("late", window=saturday()), cluster("fine", window=daily("20:00"))]}
    result = fit(rollout(groups), [], at("01-08 00:00"))
    assert result.stages is None
    assert result.windows == {saturday().description: ["late"]}


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.integers(2, 12), st.integers(2, 30), WINDOWS)
def test_a_proposal_meets_its_deadline(size, hours, own):
    stages = [stage("s", "a", "b", maxConcurrency="1")]
    groups = {"a": many(size, "a", window=own), "b": many(3, "b")}
    deadline = MONDAY + timedelta(hours=hours)
    result = fit(rollout(groups, stages, assumptions=Assumptions()), stages, deadline)
    assert (result.stages is not None) == (result.forecast.p90 <= deadline)
