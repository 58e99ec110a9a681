from datetime import timedelta

import pytest

from tests.estates import members_of


@pytest.fixture
def url(world, shop):
    run = shop.launch()
    world.work()
    return f"runs/{run['id']}/"


def test_a_stop_lets_the_upgrade_in_flight_finish_and_a_restart_goes_on(world, api, url):
    api.post(f"{url}stop/", comment="Incident 7")
    world.work()
    assert api.get(url)["state"] == "Stopping"
    [stop] = world.writes("/stop")
    assert "if-match" not in {name.lower() for name in stop.headers}

    world.wait(minutes=11)
    headline = "Stopped: 1 upgraded, 3 not reached. 3 members short of the target."
    assert api.get(url)["headline"] == headline

    api.post(f"{url}start/")
    world.work()
    assert members_of(api.get(url))["staging-1"]["state"] == "Running"


def test_a_stop_cancels_a_start_that_has_not_gone_out(world, api, shop):
    run = shop.launch(start=False)
    world.work()
    api.post(f"runs/{run['id']}/start/")
    api.post(f"runs/{run['id']}/stop/")
    world.work()

    assert world.writes("/start") == []
    assert "Cancelled" in api.one("operations", kind="run.start")["error"]


@pytest.mark.azure(start_delay=timedelta(seconds=8))
def test_a_stop_waits_for_a_start_that_azure_does_not_show_yet(world, api, shop):
    run = shop.launch()
    world.work(4)
    assert len(world.writes("/start")) == 1
    api.post(f"runs/{run['id']}/stop/")
    world.work(15)

    assert api.get(f"runs/{run['id']}/")["state"] == "Stopping"


def test_a_failure_is_named_by_its_cause_and_a_restart_tries_again(world, azure, api, shop):
    azure.change_cluster(shop.clusters["canary-1"], drain_failure=True)
    url = f"runs/{shop.launch()['id']}/"
    world.work()
    world.wait(hours=1)
    failed = members_of(api.get(url))["canary-1"]
    assert (failed["state"], failed["reason"]) == ("Failed", "disruption_budget")
    assert "Too Many Requests" in failed["message"]

    azure.change_cluster(shop.clusters["canary-1"], drain_failure=False)
    api.post(f"{url}start/")
    world.work()
    assert members_of(api.get(url))["canary-1"]["state"] == "Running"


@pytest.mark.parametrize(
    ("kind", "name", "skipped"),
    [
        ("Member", "prod-1", {"prod-1"}),
        ("Group", "staging", {"staging-1"}),
        ("Stage", "prod", {"prod-1", "prod-2"}),
        ("AfterStageWait", "staging", set()),
    ],
)
def test_skipping(world, api, url, kind, name, skipped):
    api.post(f"{url}skip/", targets=[{"type": kind, "name": name}])
    world.work()

    run = api.get(url)
    assert {each for each, m in members_of(run).items() if m["state"] == "Skipped"} == skipped
    assert (run["stages"][1]["wait_state"] == "Skipped") == (kind == "AfterStageWait")
    assert run["operations"][0]["state"] == "done"


def test_what_is_upgrading_or_absent_cannot_be_skipped(api, url):
    running, absent = ([{"type": "Member", "name": name}] for name in ("canary-1", "nobody"))

    assert "it is Running" in api.refusal(f"{url}skip/", targets=running)
    assert "does not have member nobody" in api.refusal(f"{url}skip/", 400, targets=absent)


def test_a_run_is_deleted_only_when_still_and_keeps_its_history(world, api, url):
    assert "Stop it first" in api.refusal(url, method="delete")
    api.post(f"{url}stop/")
    world.work()
    world.wait(minutes=11)

    api.delete(url)
    world.work()

    assert api.all("runs") == []
    assert api.one("runs", gone=True)["gone_at"]
    assert api.get(f"{url}timeline/")["count"] > 0


def test_a_run_that_someone_started_meanwhile_is_not_deleted(world, azure, api, shop):
    run = shop.launch(start=False)
    world.work()
    api.delete(f"runs/{run['id']}/")
    azure.start(shop.run_arm_id)
    world.work()

    assert world.writes(method="DELETE") == []
    assert "Stop it first" in api.one("operations", kind="run.delete")["error"]


def test_a_start_does_not_reach_a_different_run_that_took_the_name(world, azure, api, shop):
    run = shop.launch(start=False)
    world.work()
    api.post(f"runs/{run['id']}/start/")
    azure.delete(shop.run_arm_id)
    azure.add_run(shop.arm_id, "spring", "1.35.6")
    world.work()

    assert world.writes("/start") == []
    assert api.one("operations", kind="run.start")["state"] == "failed"


def test_the_timeline_keeps_transitions_that_fell_between_two_reads(world, api, url):
    world.wait(minutes=31)

    timeline = api.get(f"{url}timeline/")["results"][::-1]
    staging = [each["state"] for each in timeline if each["name"] == "staging-1"]
    assert staging == ["Running", "Completed"]
    assert [each["state"] for each in timeline if each["level"] == "gate"] == ["Pending"]
    assert [each["at"] for each in timeline] == sorted(each["at"] for each in timeline)
