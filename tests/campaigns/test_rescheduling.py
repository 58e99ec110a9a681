"""Moving a scheduled start, and deleting a draft."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.campaigns.support import Campaign, add_fleet


def format_future_time(hours):
    return (timezone.now() + timedelta(hours=hours)).isoformat()


@pytest.fixture
def campaign(world, api):
    fleet, _ = add_fleet(world, api, a="1.36.1")
    return Campaign(world, api, fleet)


@pytest.fixture
def approved_campaign(world, api, campaign):
    api.post("policies/", 201, name="Starts", approvals=1, approve_start=True)
    campaign.launch(start_at=format_future_time(4))
    world.api("approver").post(f"approvals/{api.one('approvals', state='open')['id']}/approve/")
    return campaign


def test_later_start_keeps_approval_and_delays_launch(world, api, approved_campaign):
    approved_campaign.do("reschedule", start_at=format_future_time(8))

    world.wait(hours=5)
    world.work(24, step=4)
    assert (approved_campaign["state"], world.writes("/start")) == ("scheduled", [])
    world.wait(hours=3)
    world.work(24, step=4)
    assert len(world.writes("/start")) == 1
    entry = api.one("audit", action="campaign.reschedule")
    assert entry["before"]["start_at"] < entry["after"]["start_at"]


def test_earlier_start_needs_new_approval_from_another_user(world, api, approved_campaign):
    operator = world.api("operator")
    operator.post(f"{approved_campaign.url}reschedule/", start_at=None)

    world.work(24, step=4)
    assert (approved_campaign["state"], world.writes("/start")) == ("running", [])
    approve_url = f"approvals/{api.one('approvals', state='open')['id']}/approve/"
    operator.post(approve_url, 409)
    api.post(approve_url, 409)
    world.api("approver").post(approve_url)
    world.work(24, step=4)
    assert len(world.writes("/start")) == 1


def test_earlier_start_discards_votes_short_of_quorum(world, api, campaign):
    api.post("policies/", 201, name="Starts", approvals=2, approve_start=True)
    campaign.launch(start_at=format_future_time(4))
    world.api("approver").post(f"approvals/{api.one('approvals', state='open')['id']}/approve/")
    assert "1 of 2" in campaign["waiting_for"][0]["reason"]

    campaign.do("reschedule", start_at=format_future_time(1))

    assert "0 of 2" in campaign["waiting_for"][0]["reason"]


def test_reschedule_rejects_drafts_past_times_and_started_campaigns(campaign):
    assert "state is draft" in campaign.refusal("reschedule", start_at=format_future_time(1))
    campaign.launch(start_at=format_future_time(4))
    assert "future" in campaign.refusal("reschedule", 400, start_at=format_future_time(-1))
    assert "required" in campaign.refusal("reschedule", 400)

    campaign.do("reschedule", start_at=None)
    assert "state is running" in campaign.refusal("reschedule", start_at=format_future_time(1))


def test_reschedule_page_leaves_paused_campaign_paused(pages, campaign):
    campaign.launch(start_at="2027-02-01T09:00")
    campaign.do("pause")
    url = f"/{campaign.url}reschedule/"
    assert url in pages.text(f"/{campaign.url}")
    assert 'value="2027-02-01T09:00"' in pages.text(url)

    pages.post(url, {"start_at": "2027-02-03T10:30"})

    assert (campaign["state"], campaign["start_at"]) == ("paused", "2027-02-03T10:30:00Z")


def test_delete_draft_with_queued_worker_task_keeps_audit_entry(world, api, pages, campaign):
    assert f"/{campaign.url}delete/" in pages.text(f"/{campaign.url}")
    world.beat()

    assert pages.post(f"/{campaign.url}delete/").url == "/campaigns/"

    world.drain()
    assert api.all("campaigns") == []
    assert api.one("audit", action="campaign.delete")["subject"] == "Campaign Spring"


def test_delete_accepts_only_drafts(world, api, campaign):
    draft = Campaign(world, api, *campaign["fleets"], name="Draft")
    campaign.do("start")

    assert "state is running" in api.refusal(campaign.url, method="delete")
    api.delete(draft.url, 204)
    assert api.one("campaigns")["id"] == campaign.id
