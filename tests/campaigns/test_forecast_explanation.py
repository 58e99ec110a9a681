"""A campaign's forecast is explained by all of its steps."""

from apps.simulator.builder import weekly_window
from tests.campaigns.support import STAGES, Campaign, add_fleet
from tests.estates import GATE


def test_window_wait_in_first_step_outranks_approval_in_last_step(world, api, pages):
    stages = [STAGES[0], {**STAGES[1], "beforeGates": [GATE]}]
    pilot = {"version": "1.35.4", "window": weekly_window(hours=24)}
    fleet, _ = add_fleet(world, api, stages=stages, pilot=pilot, store="1.35.4")
    campaign = Campaign(world, api, fleet)
    world.work(30, step=5)

    limit = campaign["forecast"]["limit"]
    assert "shop, with 2 steps left" in limit
    assert "limited most by waiting for the maintenance window" in limit
    assert "6 days" in limit.partition("most of all in the step")[0]
    assert "1.36.3" in limit.partition("most of all in the step")[2]
    assert "Next come approvals: 8 h" in limit
    first_limit, last_limit = (step["limit"] for step in campaign["steps"])
    assert "maintenance window" in first_limit
    assert last_limit == "The finish is limited most by approvals: 4 h."
    assert all(text in pages.text(f"/{campaign.url}") for text in (limit, first_limit, last_limit))


def test_scheduled_start_is_a_cause(world, api):
    fleet, _ = add_fleet(world, api, pilot="1.36.1")
    campaign = Campaign(world, api, fleet)

    campaign.launch(start_at="2027-01-14T09:00")

    assert (
        "limited most by the wait for its scheduled start: 10 days" in campaign["forecast"]["limit"]
    )
