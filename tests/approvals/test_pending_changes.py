"""Requests that are pending while a policy, a profile or a fleet's membership changes."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from tests.campaigns.support import Campaign, add_fleet
from tests.estates import STAGES
from tests.freezes.estate import disabled, freeze, profile


def get_profile_url(api):
    return f"auto-upgrade-profiles/{api.one('auto-upgrade-profiles')['id']}/"


def test_campaign_approval_does_not_cover_plan_made_after_approve_start_is_off(world, api, board):
    part, ids = add_fleet(world, api, stages=[STAGES[0], STAGES[2]], a="1.36.1", b="1.36.1")
    fields = {"scope": ids["fleet"], "stage": "prod", "approve_start": True}
    policy_id = api.post("policies/", 201, name="Board", **fields)["id"]
    campaign = Campaign(world, api, part)
    campaign.do("start", start_at=(timezone.now() + timedelta(hours=1)).isoformat())
    board.approve()
    api.patch(f"policies/{policy_id}/", 200, approve_start=False)
    campaign.do("replan", 200, fleets=[part | {"strategy": None}])
    campaign.do("resume")
    world.wait(hours=1)
    world.work(24, step=4)

    assert world.writes("/start") == []
    assert api.one("operations", kind="run.launch")["waiting_for"] == "approval"


def test_bulk_request_drops_check_that_policy_no_longer_has(
    world, api, shop, policy, board, service
):
    service.status = 503
    check_id = api.post("checks/", 201, name="Shop", kind="http", url=service.url)["id"]
    policy_id = policy(checks=[check_id])["id"]
    profile(world, shop)
    member_ids = [api.one("members", name=name)["id"] for name in ("prod-1", "prod-2")]
    api.post("members/bulk-edit/", fleet=shop.id, members=member_ids, group="canary")
    world.work(3)
    assert [check["name"] for check in api.one("approvals")["checks"]] == ["Shop"]

    api.patch(f"policies/{policy_id}/", 200, checks=[])
    world.work(3)
    assert api.one("approvals")["checks"] == []
    board.approve()
    assert len(world.writes(method="PATCH")) == 2


def test_profile_needs_approval_for_cluster_that_is_joining(world, azure, api, shop, policy):
    policy()
    azure.add_fleet("other")
    api.delete(f"members/{api.one('members', name='prod-1')['id']}/")
    world.sync()
    world.work(12, step=2)
    fleet_id = api.one("fleets", name="other")["id"]
    azure.options.operation_duration = timedelta(minutes=1)
    api.post("members/", fleet=fleet_id, cluster=api.one("clusters", name="prod-1")["id"])
    world.work(1)
    assert len(world.writes("/members/prod-1", method="PUT")) == 1
    api.post("auto-upgrade-profiles/", fleet=fleet_id, name="rapid", channel="Rapid")
    world.work(8)

    assert world.writes("/autoUpgradeProfiles/rapid") == []
    assert api.one("operations", kind="profile.create")["waiting_for"] == "approval"


def test_held_edit_does_not_prevent_disabling_profile(world, azure, api, pages, shop, policy):
    policy()
    arm_id = profile(world, shop)
    api.patch(get_profile_url(api), channel="Rapid")
    world.work(3)
    profile_id = api.one("auto-upgrade-profiles")["id"]
    assert "An earlier change" in pages.text(reverse("delete_profile", args=[profile_id]))
    assert "An earlier change" not in pages.text(reverse("disable_profile", args=[profile_id]))
    api.patch(get_profile_url(api), disabled=True)
    world.work(8)

    assert disabled(azure, arm_id)
    assert azure.get(arm_id)["properties"]["channel"] == "Stable"
    assert api.one("operations", state="failed")["error"] == (
        "Cancelled, because ada disabled the profile."
    )


@pytest.mark.parametrize("outcome", ["approved during", "approved after", "rejected", "outdated"])
def test_freeze_keeps_pending_profile_edit(world, azure, api, shop, policy, board, outcome):
    policy()
    arm_id = profile(world, shop)
    api.patch(get_profile_url(api), channel="Rapid")
    world.work(3)
    if outcome == "outdated":
        azure.edit(arm_id, channel="NodeImage")
    freeze(api, lasts=30)
    world.work(4)
    if outcome == "approved during":
        board.approve()
    assert disabled(azure, arm_id)
    world.wait(minutes=31)
    if outcome == "rejected":
        board.bo.post(f"approvals/{api.one('approvals')['id']}/reject/")
        world.work(4)
    if outcome != "approved during":  # After a rejection, this approves the restore.
        board.approve()
    if outcome == "outdated":
        assert api.one("operations", state="failed")["kind"] == "profile.edit"
        board.approve()

    expected_channel = {"rejected": "Stable", "outdated": "NodeImage"}.get(outcome, "Rapid")
    assert azure.get(arm_id)["properties"]["channel"] == expected_channel
    assert not disabled(azure, arm_id)
