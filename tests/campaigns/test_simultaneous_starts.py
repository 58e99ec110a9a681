"""A fleet is in one started campaign at a time."""

import threading
from concurrent.futures import ThreadPoolExecutor

import requests

from tests.campaigns.support import DEADLINE, Campaign, add_fleet
from tests.processes import eventually

ADD_ADMIN = """
from apps.accounts.services import add_user, issue_token
print(issue_token(user=add_user(name="ada", role="admin")))
"""
CAMPAIGN_COUNT = 3
ROUND_COUNT = 4


def test_concurrent_starts_on_postgres_accept_one_campaign(postgres, installation):
    for name in ("east", "west"):
        installation.azure.add_member(installation.azure.add_fleet(name), f"{name}-web", "prod")
    installation.env["DATABASE_URL"] = postgres.url
    installation.run("migrate")
    token = installation.run("shell", "-v0", "-c", ADD_ADMIN).stdout.strip()
    server = installation.start("serve")
    barrier = threading.Barrier(CAMPAIGN_COUNT)

    def call_api(path, **body):
        url, headers = f"{server.url}/api/v1/{path}", {"Authorization": f"Bearer {token}"}
        return requests.request("POST" if body else "GET", url, json=body or None, headers=headers)

    def create_draft(fleet_ids):
        fleets = [{"fleet": fleet_id} for fleet_id in fleet_ids]
        fields = {"kubernetes_version": "1.36", "deadline": "2099-01-01", "fleets": fleets}
        return call_api("campaigns/", name="Spring", **fields).json()

    def start_campaign(draft):
        barrier.wait()
        return call_api(f"campaigns/{draft['id']}/start/", start_at="2098-01-01", waiver="Test")

    eventually(lambda: call_api("members/").json()["count"] == 2)
    fleet_ids = [fleet["id"] for fleet in call_api("fleets/").json()["results"]]
    eventually(lambda: len(create_draft(fleet_ids)["steps"]) == 2)

    for _ in range(ROUND_COUNT):
        # Opposite fleet orders would deadlock unless the locks are taken by primary key.
        drafts = [create_draft(ids) for ids in (fleet_ids, fleet_ids[::-1], fleet_ids[1:])]
        with ThreadPoolExecutor(CAMPAIGN_COUNT) as pool:
            responses = sorted(pool.map(start_campaign, drafts), key=lambda r: r.status_code)

        assert [response.status_code for response in responses] == [202, 409, 409]
        assert all("Another campaign is upgrading" in response.text for response in responses[1:])
        call_api(f"campaigns/{responses[0].json()['id']}/cancel/", comment="Next round")


def test_replan_of_incomplete_campaign_is_refused_while_another_is_live(world, api):
    spare = {"version": "1.36.1", "group": "unlisted"}
    fleet, _ = add_fleet(world, api, a="1.36.1", spare=spare)
    first = Campaign(world, api, fleet)
    first.do("start")
    first.until("incomplete")
    all_members = {"fleet": fleet["fleet"], "strategy": None}
    second = Campaign(world, api, all_members, name="Second")
    second.do("start", start_at=DEADLINE)

    assert "Another campaign is upgrading" in first.refusal("replan", fleets=[all_members])
    second.do("cancel")
    assert first.do("replan", 200, fleets=[all_members])["state"] == "paused"
