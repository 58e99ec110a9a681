"""Forecasts that learn from past runs, and from the run under way."""

from datetime import timedelta

import pytest

from apps.planning.forecast import Assumptions, History, PastUpgrade, Rollout, predict
from apps.planning.forecast.durations import MODEL, OWN, SIMILAR, Durations
from apps.planning.progress import (
    CONTROL_PLANE_ONLY,
    FULL,
    GateProgress,
    GroupProgress,
    MemberProgress,
    Progress,
    StageProgress,
    Status,
)
from apps.planning.strategy import Gate
from tests.planning.planner_builders import (
    MONDAY,
    UPGRADE,
    at,
    cluster,
    estate,
    key,
    many,
    pool,
    saturday,
    stage,
)

MINUTE = timedelta(minutes=1)
LAST_WEEK = MONDAY - timedelta(weeks=1)


def past(name, minutes, waited=0, seen=True, kind=FULL):
    began = LAST_WEEK + waited * MINUTE
    return PastUpgrade(
        key(name), kind, LAST_WEEK, began + minutes * MINUTE, began if seen else None
    )


def estimate(subject, history, others=()):
    clusters = {each.key: each for each in (subject, *others)}
    found = Durations(FULL, history, clusters).of(subject)
    return round(found.mean / 60, 2), found.source


def test_own_upgrades_come_before_similar_ones_and_those_before_the_model():
    peers = many(3)
    theirs = [past(each.name, 50) for each in peers]
    assert estimate(cluster(), [past("a", 20), *theirs], peers) == (20, OWN)
    assert estimate(cluster(), theirs, peers) == (50, SIMILAR)
    assert estimate(cluster(), []) == (28, MODEL)


def test_clusters_of_another_size_are_not_similar():
    small, large = many(3, "s"), many(3, "l", pools=(pool(nodes=40, max_surge="1"),))
    history = [past(each.name, 20) for each in small] + [past(each.name, 900) for each in large]
    assert estimate(cluster(), history, small + large) == (20, SIMILAR)


def test_the_model_follows_surge_and_soak():
    slow = cluster(pools=(pool(nodes=10, max_surge="33%", soak_minutes=4),))
    assert estimate(slow, []) == (10 + 3 * (6 + 4), MODEL)


def test_another_type_of_upgrade_only_sets_the_pace():
    assert estimate(cluster(), [past("a", 0.1, kind=CONTROL_PLANE_ONLY)]) == (0.28, SIMILAR)


@pytest.mark.parametrize(
    ("subject", "upgrade", "expected"),
    [
        (cluster(window=saturday()), past("a", 20, waited=7000), (20, OWN)),
        (cluster(window=saturday()), past("a", 20, waited=60, seen=False), (28, MODEL)),
        (cluster(windows=None), past("a", 20, seen=False), (28, MODEL)),
        (cluster(), past("a", 20, waited=7000, seen=False), (28, MODEL)),
        (cluster(), past("a", 20, seen=False), (20, OWN)),
    ],
    ids=["seen", "window was closed", "windows unread", "waited for a version", "no wait"],
)
def test_waiting_is_not_learnt_as_upgrading(subject, upgrade, expected):
    assert estimate(subject, [upgrade]) == expected


def test_approvals_are_learnt():
    placement, clusters = estate({"g": many(1)}, [stage("s", "g", beforeGates=[{}])])
    history = History(approvals=[10 * MINUTE] * 20)
    forecast = predict(
        Rollout(UPGRADE, placement, MONDAY, clusters, history=history, assumptions=Assumptions(0))
    )
    assert 9 * MINUTE < forecast.p50 - MONDAY < 11 * MINUTE
    assert "An approval takes 10 min, from 20 past approvals." in forecast.assumptions


def since(state, minutes):
    return Status(state, MONDAY - minutes * MINUTE)


def live(statuses, state="Running", minutes=45, running_since=None, **fields):
    members = tuple(MemberProgress(f"m{n}", key(f"m{n}"), each) for n, each in enumerate(statuses))
    group = GroupProgress("g", Status("Running"), members)
    progress = Progress(Status(state), (StageProgress("s", Status(state), (group,), **fields),))
    clusters = {each.cluster_key: cluster(each.name) for each in members}
    return predict(
        Rollout(
            UPGRADE,
            progress,
            MONDAY,
            clusters,
            assumptions=Assumptions(minutes, 60, 0),
            running_since=running_since or {},
        )
    )


def test_a_live_run_counts_only_what_is_left():
    done = Status("Completed", at("01-04 08:00"), at("01-04 08:45"))
    forecast = live([done, since("Running", 15), Status()])
    assert forecast.p50 == at("01-04 10:15")
    assert [f"{slot.start:%H:%M}" for slot in forecast.slots] == ["08:00", "08:45", "09:30"]


def test_an_open_gate_and_a_running_wait_have_had_part_of_their_time():
    gate = GateProgress(Gate(), since("Pending", 40))
    assert live([Status()], before=(gate,)).p50 == at("01-04 10:05")
    waiting = {"wait": 60 * MINUTE, "wait_status": since("Running", 50)}
    assert live([Status("Completed")], **waiting).p50 == at("01-04 09:10")


def test_a_failed_member_is_tried_again_only_after_a_restart():
    assert live([Status("Failed"), Status()]).p50 == at("01-04 09:45")
    halted = live([Status("Failed"), Status()], "Failed")
    assert halted.p50 == at("01-04 10:30")
    assert "The run is started again now." in halted.assumptions


def test_a_member_waiting_for_an_image_leaves_no_date():
    waiting = Status("Pending", MONDAY, None, "NodeImageVersionNotAvailable", "Not in northeurope")
    forecast = live([waiting])
    assert forecast.p50 is None
    assert "northeurope" in forecast.limit


def test_a_slow_member_is_flagged_but_not_for_its_wait():
    overdue = live([since("Running", 600)], minutes=None)
    assert overdue.slow == ("m0",)
    assert overdue.p50 > MONDAY
    waited = live([since("Running", 600)], minutes=None, running_since={"m0": MONDAY - MINUTE})
    assert waited.slow == ()
