"""The "No new blocker" check when part of readiness is unknown."""

import re

import pytest

from apps.sync import tasks

DETAIL = "No blocker was found. Not checked: Upgrade Insights (2 members)."


@pytest.fixture
def reach_gate(world, shop):
    def reach_gate():
        run, _ = shop.at_gate()
        world.work(8)
        return run

    return reach_gate


def get_check(api):
    [check] = api.one("gates")["approval"]["checks"]
    return check["verdict"], check["detail"]


def test_unknown_check_is_named_and_never_drawn_as_a_pass(api, pages, policy, reach_gate):
    policy(needs_no_blocker=True)
    run = reach_gate()

    assert get_check(api) == ("partial", DETAIL)
    dialog_url = f"/approvals/{api.one('gates')['id']}/approve/"
    for url in ("/approvals/", dialog_url, f"/runs/{run['id']}/report/"):
        page = pages.text(url)
        [tone] = re.findall(
            r'class="status (?:plain )?(\w+)"(?:(?!class="status).)*Partly checked', page, re.S
        )
        assert tone == "attention"
        assert DETAIL in page


def test_automatic_policy_needs_its_votes_after_a_partial_result(
    world, api, policy, board, reach_gate
):
    policy(needs_no_blocker=True, automatic=True)
    reach_gate()
    world.wait(minutes=2)
    assert api.one("gates")["state"] == "Pending"

    board.approve()

    gate = api.one("gates")
    assert (gate["state"], gate["decided_by"]) == ("Completed", "bo, cy")


def test_automatic_policy_opens_the_gate_once_nothing_is_unknown(
    world, api, shop, policy, reach_gate
):
    policy(needs_no_blocker=True, automatic=True)
    reach_gate()
    assert api.one("gates")["state"] == "Pending"

    api.post("previews/evaluate/", **shop.fields)
    world.work(3)
    world.wait(seconds=31)
    world.wait(seconds=31)

    gate = api.one("gates")
    assert (gate["state"], gate["decided_by"]) == ("Completed", "health checks")


def test_stored_findings_stop_passing_when_reviews_stall(
    world, api, pages, shop, policy, reach_gate, monkeypatch
):
    policy(needs_no_blocker=True)
    api.post("previews/evaluate/", **shop.fields)
    reach_gate()
    assert get_check(api)[0] == "pass"
    assert "Every check passed" in pages.text("/approvals/")

    monkeypatch.setattr(tasks.reviews, "perform", lambda review: None)
    world.wait(minutes=16)

    assert get_check(api)[0] == "inconclusive"
    assert "Every check passed" not in pages.text("/approvals/")
