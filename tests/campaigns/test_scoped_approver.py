"""The approver of one fleet votes on a campaign that also covers other fleets."""

import pytest

from tests.campaigns.support import Campaign, add_fleet


@pytest.fixture
def fleet_scope(world, api):
    east, east_ids = add_fleet(world, api, "east", boston="1.35.4", miami="1.36.1")
    west, _ = add_fleet(world, api, "hidden", hiddencluster="1.35.4")
    api.post("policies/", 201, name="Starts", approvals=1, approve_start=True)
    Campaign(world, api, east, west).launch(start_at="2027-02-01T09:00")
    return east_ids["fleet"]


def test_api_lists_only_the_clusters_of_the_approvers_fleet(world, fleet_scope):
    approver = world.api("approver", scope=fleet_scope)

    request = approver.one("approvals")

    boston = {"name": "boston", "kubernetes_version": "1.35.4"}
    miami = {"name": "miami", "kubernetes_version": "1.36.1"}
    assert [(s["kubernetes_version"], s["clusters"]) for s in request["campaign"]["steps"]] == [
        ("1.36.3", [boston]),
        ("1.37.1", [boston, miami]),
    ]
    assert request["campaign"]["start_at"] == "2027-02-01T09:00:00Z"
    assert "hidden" not in str(request)
    approver.get(f"campaigns/{request['subject']}/", 404)


def test_page_lists_clusters_and_links_to_campaign_only_if_visible(world, pages, fleet_scope):
    request = world.api("approver", scope=fleet_scope).one("approvals")
    campaign_link = f'href="/campaigns/{request["subject"]}/"'
    approver = world.pages("approver", scope=fleet_scope)
    approve_url = f"/approvals/requests/{request['id']}/approve/"

    for html in (approver.text("/approvals/"), approver.text(approve_url)):
        assert "miami <small>now 1.36.1" in html
        assert "hiddencluster" not in html
        assert campaign_link not in html
    assert campaign_link in pages.text("/approvals/")
    assert approver.post(approve_url, {"digest": request["digest"]}).url == "/approvals/"
