from datetime import datetime, timedelta

import pytest

from apps.simulator.builder import weekly_window
from tests.campaigns.support import DEADLINE, Campaign, add_fleet


def test_a_draft_chains_steps_and_dates_and_writes_nothing(world, api):
    shop, _ = add_fleet(world, api, a="1.35.4", b="1.35.6", c="1.36.1", d="1.37.1")
    campaign = Campaign(world, api, shop)
    world.work()

    assert campaign.steps == [("1.36.3", ["a", "b"]), ("1.37.1", ["a", "b", "c"])]
    first, second = campaign["steps"]
    assert not [each for each in second["findings"] if each["severity"] == "block"]
    assert second["expected_start"] == first["p50"]
    length = datetime.fromisoformat(second["p50"]) - datetime.fromisoformat(first["p50"])
    assert length > timedelta(minutes=20)
    assert (campaign["forecast"]["p90"], campaign["forecast"]["meets_deadline"]) == (
        second["p90"],
        True,
    )
    assert [each["remaining"] for each in campaign["burndown"]["forecast"]] == [3, 2, 1, 0]
    assert (campaign["state"], campaign["deadline"]) == ("draft", f"{DEADLINE}T23:59:59Z")
    assert world.writes() == []


def test_control_planes_can_go_first(world, api):
    shop, _ = add_fleet(world, api, a="1.35.4")
    campaign = Campaign(world, api, shop, control_planes_first=True)
    campaign.do("start")
    campaign.until("completed")

    assert [(step["upgrade_type"], step["kubernetes_version"]) for step in campaign["steps"]] == [
        ("ControlPlaneOnly", "1.36.3"),
        ("ControlPlaneOnly", "1.37.1"),
        ("Full", "1.37.1"),
    ]


def test_every_cluster_is_in_one_bucket(world, azure, api):
    azure.release("1.37.1", regions=["westeurope"])
    shop, ids = add_fleet(
        world,
        api,
        due="1.36.1",
        there="1.37.1",
        off={"version": "1.36.1", "stopped": True},
        far={"version": "1.36.1", "region": "japaneast"},
        stray={"version": "1.36.1", "group": "other"},
        lost="1.36.1",
        spared="1.36.1",
    )
    azure.add_member(ids["fleet"], azure.arc_id("edge"), "prod")
    azure.delete(ids["lost"])
    world.sync()
    campaign = Campaign(world, api, shop, version="1.37.1")
    campaign.do("exclude", 200, clusters=[api.one("clusters", name="spared")["id"]])
    azure.add_member(ids["fleet"], "late", "prod")
    world.sync()
    world.work()

    assert campaign.buckets == {
        **{"due": "planned", "there": "verified", "spared": "excluded", "lost": "unknown"},
        **dict.fromkeys(["off", "far"], "blocked"),
        **dict.fromkeys(["stray", "edge", "late"], "uncovered"),
    }
    assert sum(campaign["buckets"].values()) == 9
    assert "Not in this campaign" in campaign.refusal("exclude", 400, clusters=[9999])


def test_a_window_after_the_deadline_blocks_the_draft(world, api):
    shop, _ = add_fleet(world, api, a={"version": "1.36.1", "window": weekly_window()})
    world.work()
    campaign = Campaign(world, api, shop, deadline="2027-01-06")

    assert campaign["forecast"]["meets_deadline"] is False
    assert "window_too_late" in campaign.refusal("start")
    assert campaign.do("replan", 200, deadline=DEADLINE)["forecast"]["meets_deadline"] is True
    campaign.do("start")


def test_bad_input_names_its_cause(world, api):
    shop, _ = add_fleet(world, api, a="1.37.1")
    other, _ = add_fleet(world, api, "other", b="1.37.1")
    good = {"name": "x", "kubernetes_version": "1.37", "deadline": DEADLINE, "fleets": [shop]}
    for change, cause in [
        ({"kubernetes_version": "latest"}, "Give a target version"),
        ({"deadline": "soon"}, "Give a date"),
        ({"deadline": "2026-01-01"}, "in the future"),
        ({"fleets": []}, "at least one"),
        ({"fleets": [shop, shop]}, "each fleet once"),
        ({"fleets": [{**shop, "strategy": other["strategy"]}]}, "has no strategy"),
        ({"fleets": [{**shop, "exclude": ["a"]}]}, "Unknown field"),
        ({"nexus_clusters": [api.one("clusters", name="a")["id"]]}, "does not exist"),
    ]:
        assert cause in api.refusal("campaigns/", 400, **good | change)
    assert api.all("campaigns") == []
    assert "no step" in Campaign(world, api, shop).refusal("start")


def test_it_takes_a_role_on_every_fleet(world, api):
    shop, ids = add_fleet(world, api, a="1.36.1")
    other, _ = add_fleet(world, api, "other", b="1.36.1")
    local, viewer = world.api("operator", scope=ids["fleet"]), world.api("viewer")
    both, own = Campaign(world, api, shop, other), Campaign(world, local, shop)

    assert [each["id"] for each in local.all("campaigns")] == [own.id]
    for action in ("start", "pause", "resume", "cancel", "replan"):
        local.post(f"{both.url}{action}/", 404)
        viewer.post(f"{both.url}{action}/", 403)
    fields = {"name": "x", "kubernetes_version": "1.37", "deadline": DEADLINE}
    viewer.post("campaigns/", 403, fleets=[shop], **fields)
    assert len(viewer.all("campaigns")) == 2
    own.do("start")
    assert "Another campaign" in both.refusal("start")


@pytest.mark.parametrize(("lts", "offers"), [(False, [("1.35", "1.37", DEADLINE)]), (True, [])])
def test_a_campaign_is_offered_near_the_end_of_support(world, api, lts, offers):
    shop, _ = add_fleet(world, api, a={"version": "1.35.4", "lts": lts}, b="1.37.1")
    found = api.all("campaigns/offers")

    assert [(o["minor"], o["kubernetes_version"], o["deadline"]) for o in found] == offers
    Campaign(world, api, shop).do("start")
    assert api.all("campaigns/offers") == []
