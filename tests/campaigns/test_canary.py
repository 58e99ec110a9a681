"""Later stages take a version only after a first-stage cluster has, or after a waiver."""

import pytest

from tests.campaigns.support import Campaign, add_fleet


def list_canary_severities(campaign):
    return [
        finding["severity"]
        for step in campaign["steps"]
        for finding in step["findings"]
        if finding["code"] == "no_canary"
    ]


@pytest.fixture
def failed_campaign(world, api):
    pilot = {"version": "1.35.4", "drain_failure": True}
    fleet, _ = add_fleet(world, api, pilot=pilot, store="1.35.4")
    campaign = Campaign(world, api, fleet)
    campaign.do("start")
    campaign.until("held")
    return campaign


def test_replan_keeps_failed_pilot_in_first_stage(world, api, failed_campaign):
    failed_campaign.do("replan", 200)

    assert [members for _, members in failed_campaign.steps[1:]] == [["pilot", "store"]] * 2
    failed_campaign.do("resume", waiver="The pilot's last operation failed.")
    failed_campaign.until("held")
    assert api.one("clusters", name="store")["kubernetes_version"] == "1.35.4"


def test_excluded_pilot_holds_later_stages_until_waived(world, api, failed_campaign):
    failed_campaign.do("exclude", 200, clusters=[api.one("clusters", name="pilot")["id"]])
    failed_campaign.do("replan", 200)
    assert list_canary_severities(failed_campaign) == ["block", "block"]

    failed_campaign.do("resume")
    failed_campaign.until("held")
    assert "no canary" in failed_campaign.held["reason"]
    assert len(world.writes("/start")) == 1

    failed_campaign.do("resume", waiver="Tested in the lab.")
    failed_campaign.until("completed")
    assert failed_campaign.buckets == {"pilot": "excluded", "store": "verified"}
    assert {entry["reason"] for entry in api.all("audit", action="campaign.waive")} == {
        "Tested in the lab."
    }


def test_excluding_blocked_pilot_at_start_does_not_waive_canary(world, api):
    fleet, _ = add_fleet(world, api, pilot={"version": "1.36.1", "stopped": True}, store="1.36.1")
    campaign = Campaign(world, api, fleet)

    campaign.launch(exclude_blocked=True)

    assert "no canary" in campaign.held["reason"]
    assert world.writes("/start") == []


@pytest.mark.parametrize("pilot_version", ["1.36.1", "1.36.3"])
def test_pilot_already_on_the_minor_only_warns(world, api, pilot_version):
    fleet, _ = add_fleet(world, api, pilot=pilot_version, store="1.35.4")
    campaign = Campaign(world, api, fleet)
    assert list_canary_severities(campaign) == ["warn"]

    campaign.do("start")
    campaign.until("completed")


def test_replan_keeps_failed_pilot_beside_a_verified_one(world, api):
    healthy = {"version": "1.35.4", "group": "canary"}
    failing = healthy | {"drain_failure": True}
    fleet, _ = add_fleet(world, api, first=healthy, second=failing, store="1.35.4")
    campaign = Campaign(world, api, fleet)
    campaign.do("start")
    campaign.until("held")

    campaign.do("replan", 200)

    assert campaign.steps[1] == ("1.36.3", ["second", "store"])
