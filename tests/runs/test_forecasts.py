from datetime import datetime, timedelta

import pytest

from apps.simulator.builder import weekly_window
from tests.estates import members_of

START = "2027-01-11T09:00:00Z"
EXACT = {"minutes_per_cluster": 45, "approval_minutes": 0, "window_lag_minutes": 0}


def at(text):
    return datetime.fromisoformat(text)


@pytest.fixture
def weekend(world, azure, api):
    """Ten clusters in one group, on a four-hour window each Saturday at 13:00 UTC."""
    fleet = azure.add_fleet()
    for number in range(10):
        azure.add_member(fleet, f"web-{number}", "web", window=weekly_window(offset="+09:00"))
    world.sync()
    return {
        "fleet": api.one("fleets")["id"],
        "upgrade_type": "Full",
        "kubernetes_version": "1.36.3",
        "stages": [{"name": "all", "groups": [{"name": "web"}]}],
        "start_at": START,
        "assumptions": EXACT,
    }


def test_windows_limit_the_finish(api, weekend):
    forecast = api.post("previews/", 200, **weekend)["forecast"]

    assert forecast["p50"] == forecast["p90"] == "2027-01-23T16:00:00Z"
    assert "window" in forecast["limit"]
    assert forecast["schedule"][0]["waited_for_window"]


def test_there_is_no_date_while_a_region_lacks_the_target(world, azure, api, shop):
    azure.release("1.36.4", regions=["eastus"])
    world.sync()

    forecast = api.post("previews/", 200, **shop.fields | {"kubernetes_version": "1.36.4"})[
        "forecast"
    ]
    assert (forecast["p50"], forecast["p90"]) == (None, None)
    assert "westeurope" in forecast["limit"]


def test_a_fit_proposes_stages_that_a_run_accepts(world, api, weekend):
    fit = api.post("previews/fit/", 200, **weekend, deadline="2027-01-17")

    assert fit["changes"] == [{"stage": "all", "group": "web", "before": 1, "after": 2}]
    assert (fit["forecast"]["peak"], fit["forecast"]["p90"]) == (2, "2027-01-16T16:45:00Z")
    run = {key: weekend[key] for key in ("fleet", "upgrade_type", "kubernetes_version")}
    api.post("runs/", **run, name="fitted", stages=fit["stages"])


def test_a_fit_that_cannot_be_made_names_the_windows(api, weekend):
    fit = api.post("previews/fit/", 200, **weekend, deadline="2027-01-14")

    assert fit["stages"] is None
    assert list(fit["windows"]) == ["Every week on Saturday at 22:00 UTC+09:00 for 4 h"]


@pytest.mark.parametrize(
    "change",
    [
        {"start_at": "soon"},
        {"start_at": "9999-12-31T23:00:00Z"},
        {"assumptions": {"minutes_per_cluster": -1}},
        {"assumptions": {"minutes_per_cluster": "NaN"}},
        {"assumptions": {"minutes": 5}},
    ],
    ids=str,
)
def test_bad_wishes_are_refused(api, shop, change):
    assert next(iter(change)) in api.refusal("previews/", 400, **shop.fields, **change)


def test_durations_and_approvals_are_learnt_from_past_runs(world, azure, api, shop):
    past = azure.add_run(shop.arm_id, "past", "1.35.6", strategy=shop.strategy_arm_id)
    azure.start(past, approve_after=timedelta(hours=2))
    world.wait(days=1)

    forecast = api.post("previews/", 200, **shop.fields, start_at=START)["forecast"]

    took = timedelta(minutes=10 + 10 + 10 + 120 + 10)
    assert abs(at(forecast["p50"]) - at(START) - took) < took / 10


def test_a_live_run_has_expected_times_and_keeps_its_first_forecast(world, api, pages, shop):
    run, gate = shop.at_gate()
    url = f"runs/{run['id']}/"
    waiting = api.get(url)
    assert at(members_of(waiting)["prod-1"]["expected_start"]) < at(waiting["forecast"]["p50"])
    assert "Expected to finish" in pages.text(f"/{url}")
    assert 'class="is-upgrade"' in pages.text(f"/{url}outlook/")

    api.post(f"gates/{gate['id']}/approve/")
    world.work()
    world.wait(minutes=11)

    assert api.get(url)["launch_forecast"] == waiting["launch_forecast"] != waiting["forecast"]
    assert "before P50, within P90" in pages.text(f"/{url}outlook/")


def test_an_unusually_slow_member_is_flagged(world, azure, api, pages, shop):
    azure.add_run(shop.arm_id, "past", "1.35.6", start=True)
    world.wait(days=1)
    azure.change_cluster(shop.clusters["canary-1"], duration=timedelta(hours=5))
    url = f"runs/{shop.launch()['id']}/"
    world.work()
    assert api.get(url)["forecast"]["slow"] == []

    world.wait(hours=1)

    assert api.get(url)["forecast"]["slow"] == ["canary-1"]
    assert "Unusually slow" in pages.text(f"/{url}")
