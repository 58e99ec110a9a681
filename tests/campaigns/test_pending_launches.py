"""Pausing or cancelling a campaign while a step's launch is still on its way to Azure."""

import pytest

from tests.campaigns.support import Campaign, add_fleet
from tests.freezes.estate import freeze


@pytest.fixture(params=["creating", "created"])
def campaign(request, world, azure, api):
    """A campaign whose first run is not in Azure yet, or is there and has not started."""
    part, _ = add_fleet(world, api, a="1.36.1")
    campaign = Campaign(world, api, part)
    campaign.do("start")
    expected_write_count = int(request.param == "created")
    for _ in range(30):
        world.beat()
        while world.queue:
            task, arguments = world.queue.popleft()
            task(*arguments)
            if api.all("runs") and len(world.writes(method="PUT")) == expected_write_count:
                assert world.writes("/start") == []
                return campaign
        world.clock.shift(2)
    raise AssertionError("The campaign launched no step.")


def test_pause_holds_pending_launch_until_resume(world, api, campaign):
    campaign.do("pause")
    world.work(10)
    world.wait(minutes=10)
    launch = api.one("operations", kind="run.launch")
    assert (launch["waiting_for"], world.writes("/start")) == ("campaign", [])

    campaign.do("resume")
    world.work(10)
    assert len(world.writes("/start")) == 1


def test_cancel_fails_pending_launch(world, api, campaign):
    campaign.do("cancel")
    world.work(10)
    world.wait(minutes=10)

    assert "cancelled the campaign" in api.one("operations", kind="run.launch")["error"]
    assert (campaign.states, world.writes("/start")) == (["dropped"], [])


def test_nexus_step_waits_for_freeze_of_its_fleet(world, azure, api):
    part, ids = add_fleet(world, api, a="1.35.4")
    nexus_id = azure.add_nexus_cluster("linked", control_plane=1, pools={"system": 1})
    azure.add_member(ids["fleet"], azure.arc_id(nexus_id), "prod")
    world.sync()
    world.work()
    campaign = Campaign(world, api, part, version="1.35")
    freeze(api, scope=ids["fleet"], lasts=30)
    campaign.launch()
    assert (campaign.states, world.writes(method="PATCH")) == (["planned", "planned"], [])

    world.wait(minutes=30)
    assert campaign.states == ["running", "planned"]
