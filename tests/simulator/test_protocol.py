from datetime import timedelta

import pytest
import requests
from azure.core import MatchConditions
from azure.core.exceptions import ResourceExistsError, ResourceModifiedError

from apps.simulator.builder import SUBSCRIPTION, weekly_window
from tests.simulator.support import APPROVAL, group, populate, stage

UPDATE = {"upgrade": {"type": "Full", "kubernetesVersion": "1.36.3"}}
HOME = ("fleets", "fleet")


def test_the_sdk_takes_a_gated_run_to_the_end(simulator, clock, sdk):
    cluster = simulator.add_cluster("a0")
    sdk.fleets.begin_create_or_update(*HOME, {"location": "westeurope"}).result()
    joining = {"properties": {"clusterResourceId": cluster, "group": "a"}}
    sdk.fleet_members.begin_create(*HOME, "a0", joining).result()
    strategy = {"stages": [stage("a", beforeGates=APPROVAL)]}
    body = {"properties": {"strategy": strategy, "managedClusterUpdate": UPDATE}}
    sdk.update_runs.begin_create_or_update(*HOME, "run", body).result()

    sdk.update_runs.begin_start(*HOME, "run").result()
    [gate] = sdk.gates.list_by_fleet(*HOME, filter="state eq Pending")
    sdk.gates.begin_update(*HOME, gate.name, {"properties": {"state": "Completed"}}).result()
    clock.advance(hours=1)

    assert sdk.update_runs.get(*HOME, "run").status.status.state == "Completed"
    assert list(sdk.gates.list_by_fleet(*HOME, filter="state eq Pending")) == []
    sdk.fleets.begin_delete(*HOME).result()
    assert list(sdk.fleets.list_by_subscription()) == []


def test_the_sdk_follows_pages_and_meets_preconditions(simulator, fleet, sdk):
    simulator.options.page_size = 2
    populate(simulator, fleet, {"a": 5})
    run = simulator.add_run(fleet)
    seen = simulator.get(run)["eTag"]
    simulator.recreate(run)

    assert len(list(sdk.fleet_members.list_by_fleet(*HOME))) == 5
    with pytest.raises(ResourceModifiedError):
        sdk.update_runs.begin_start(
            *HOME, "run", etag=seen, match_condition=MatchConditions.IfNotModified
        )
    with pytest.raises(ResourceExistsError):
        sdk.update_runs.begin_create_or_update(
            *HOME, "run", {"properties": {}}, match_condition=MatchConditions.IfMissing
        )


def test_a_start_shows_only_after_a_moment(simulator, fleet, clock, ask):
    simulator.options.start_delay = timedelta(seconds=2)
    populate(simulator, fleet, {"a": 1})
    run = simulator.add_run(fleet)
    before = ask("GET", run).json

    assert ask("POST", f"{run}/start").json == ask("GET", run).json == before
    assert ask("POST", f"{run}/start").status_code == 409
    clock.advance(seconds=2)
    assert ask("GET", run.upper()).json["properties"]["status"]["status"]["state"] == "Running"


def test_the_stable_version_hides_preview_fields_and_loses_them(simulator, fleet, ask):
    strategy = simulator.add_strategy(fleet, "s", [stage("a", maxAllowedFailures="1")])
    stable = {"api-version": "2026-06-01"}
    assert "maxAllowedFailures" in ask("GET", strategy).text

    ask("PUT", strategy, ask("GET", strategy, **stable).json, **stable)

    assert "maxAllowedFailures" not in ask("GET", strategy).text


@pytest.mark.parametrize(
    "stages",
    [
        "text",
        [],
        [stage("Upper")],
        [stage("s", group("a"), group("a"))],
        [stage("a", maxConcurrency="51")],
        [stage("a", maxConcurrency=2)],
        [stage("a", memberSelector={"byLabel": "a >"})],
        [stage("a", afterGates=[{"type": "ScheduledStart"}])],
    ],
)
def test_a_bad_strategy_is_refused(fleet, ask, stages):
    body = {"properties": {"strategy": {"stages": stages}}}

    assert ask("PUT", f"{fleet}/updateStrategies/s", body).status_code == 400


def test_a_subscription_can_be_closed_to_us(simulator, fleet, ask):
    simulator.unregister("Microsoft.ContainerService")
    assert ask("GET", fleet).json["error"]["code"] == "MissingSubscriptionRegistration"
    assert ask("GET", f"/subscriptions/{SUBSCRIPTION}").status_code == 200

    simulator.deny()
    assert ask("GET", fleet).status_code == 403


def test_per_cluster_reads_are_throttled_by_region(simulator, clock, ask):
    simulator.options.throttling = True
    here = f"{simulator.add_cluster('a')}/agentPools"
    there = f"{simulator.add_cluster('b', region='eastus2')}/agentPools"

    assert {ask("GET", here).status_code for _ in range(60)} == {200}
    assert ask("GET", here).headers["Retry-After"] == "1"
    assert ask("GET", there).status_code == 200
    clock.advance(seconds=1)
    assert ask("GET", here).status_code == 200


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize(
    ("kind", "error"),
    [
        ("status", requests.HTTPError),
        ("drop", requests.ConnectionError),
        ("hang", requests.Timeout),
    ],
)
def test_the_log_knows_whether_a_failed_write_acted(
    simulator, fleet, url, http, kind, error, after
):
    populate(simulator, fleet, {"a": 1})
    run = simulator.add_run(fleet)
    simulator.fail("POST", "/start$", kind=kind, after=after, seconds=60)

    with pytest.raises(error):
        http.post(f"{url}{run}/start", timeout=0.3 if kind == "hang" else 10).raise_for_status()

    assert http.get(url + run).status_code == 200
    assert [each.applied for each in simulator.requests if each.method == "POST"] == [after]
    assert simulator.run(run).state == ("Running" if after else "NotStarted")


def test_a_fault_strikes_the_chosen_matches_and_wears_off(simulator, fleet, ask):
    simulator.fail("GET", "fleets/fleet$", status=429, nth=2, times=2)

    assert [ask("GET", fleet).status_code for _ in range(4)] == [200, 429, 429, 200]


def test_a_listing_can_fail_on_its_second_page(simulator, fleet, url, http):
    simulator.options.page_size = 1
    populate(simulator, fleet, {"a": 2})
    simulator.fail("GET", "/members$", later_pages=True)

    first = http.get(f"{url}{fleet}/members").json()

    assert http.get(first["nextLink"]).status_code == 500


def test_answers_can_be_stale_or_malformed(simulator, fleet, ask):
    old = ask("GET", fleet).json
    simulator.call("PATCH", fleet, {"tags": {"owner": "me"}})
    assert ask("GET", fleet).json != old
    simulator.fail(kind="stale")
    simulator.fail(kind="malformed")

    assert ask("GET", fleet).json == old
    assert ask("GET", fleet).get_json(silent=True) is None


@pytest.mark.parametrize(("weeks", "status"), [(4, 200), (5, 400)])
def test_a_window_repeats_within_the_specified_interval(simulator, ask, weeks, status):
    window = weekly_window()
    window["maintenanceWindow"]["schedule"]["weekly"]["intervalWeeks"] = weeks
    path = f"{simulator.add_cluster('a')}/maintenanceConfigurations/aksManagedAutoUpgradeSchedule"

    del window["maintenanceWindow"]["startDate"]
    assert ask("PUT", path, {"properties": window}).status_code == status
