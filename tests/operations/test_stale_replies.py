"""A stale reply hides nothing, rolls nothing back and decides nothing."""

import pytest

from apps.gateway import azure as gateway
from apps.planning.windows import AUTO_UPGRADE
from apps.simulator.builder import weekly_window

RUN = "/updateRuns/spring$"


def last_operation(api):
    return api.all("operations", ordering="id")[-1]


@pytest.fixture
def stopped(world, azure, shop):
    """Was at its gate when we last read it but one."""
    run, _ = shop.at_gate()
    azure.stop(shop.run_arm_id)
    world.work()
    return f"runs/{run['id']}/"


def test_a_listing_from_before_a_run_does_not_hide_it(world, azure, api, shop):
    shop.launch(start=False)
    world.work()
    stale = azure.fail("GET", "/updateRuns$", kind="stale")
    world.sync()

    assert stale.strikes
    assert api.one("runs")["state"] == "NotStarted"


def test_a_listing_from_before_a_gate_does_not_hide_it(world, azure, api, shop):
    azure.add_run(shop.arm_id, "old", stages=[{"name": "a", "groups": [{"name": "canary"}]}])
    shop.launch()
    world.work()
    world.sync()
    world.wait(minutes=31)
    azure.add_run(shop.arm_id, "other", strategy=shop.strategy_arm_id, start=True)
    world.wait(minutes=31)
    stale = azure.fail("GET", "/gates$", kind="stale", times=None)
    before = api.all("gates")
    world.sync()

    assert stale.strikes
    assert len(api.all("gates")) == len(before) == 2


def test_a_member_that_one_listing_lacks_is_looked_for_again(world, azure, api, shop):
    azure.add_member(shop.arm_id, "new", "prod")
    world.sync()
    stale = azure.fail("GET", "/members$", kind="stale")
    world.sync()
    world.work()

    assert stale.strikes
    assert api.one("members", name="new")


def test_a_run_does_not_return_to_not_started(world, azure, api, shop):
    run = shop.launch()
    world.work()
    stale = azure.fail("GET", RUN, kind="stale", times=None)
    world.work()

    assert stale.strikes
    api.post(f"runs/{run['id']}/start/", 409)
    api.post(f"runs/{run['id']}/stop/")
    world.work(1)
    assert len(world.writes("/stop")) == 1


def test_a_stop_is_not_dropped_for_the_state_before_a_restart(world, azure, api, stopped):
    api.post(f"{stopped}start/")
    world.work()
    api.post(f"{stopped}stop/")
    stale = azure.fail("GET", RUN, kind="stale")
    world.work()

    assert stale.strikes
    assert len(world.writes("/stop")) == 1


def test_the_state_before_a_stop_does_not_pass_for_a_restart(world, azure, api, stopped):
    azure.fail("POST", "/start$", status=500)
    api.post(f"{stopped}start/")
    world.work()
    stale = azure.fail("GET", RUN, kind="stale")
    world.work(45, step=3)

    assert stale.strikes
    assert len(world.writes("/start")) == 2
    assert last_operation(api)["state"] == "done"


def test_a_window_is_removed_though_one_reply_lacks_it(world, azure, api):
    cluster = azure.add_cluster("web")
    world.sync()
    azure.call(
        "PUT",
        f"{cluster}/maintenanceConfigurations/{AUTO_UPGRADE}",
        {"properties": weekly_window()},
    )
    world.wait(days=1)
    api.delete(f"clusters/{api.one('clusters')['id']}/windows/{AUTO_UPGRADE}/")
    stale = azure.fail("GET", "/maintenanceConfigurations$", kind="stale")
    world.work()

    assert stale.strikes
    assert len(world.writes(method="DELETE")) == 1


def test_a_listing_whose_worker_died_is_read_within_a_minute(world, azure, api, shop, monkeypatch):
    def die(subscription):
        raise SystemExit

    azure.add_fleet("new")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(gateway, "list_fleets", die)
        world.sync()
    world.work(54, step=6)

    assert api.one("fleets", name="new")
