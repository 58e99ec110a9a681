"""Every page shows the same vote count, as soon as a vote is cast."""

import re


def list_counts(html):
    return set(re.findall(r"\b(\d) of 3\b", html))


def test_held_start_shows_one_count_everywhere(world, api, pages, shop):
    api.post("policies/", 201, name="Starts", approvals=3, approve_start=True)
    run = shop.launch()
    world.work()
    world.api("approver").post(f"approvals/{api.one('approvals')['id']}/approve/")

    for url in (f"/runs/{run['id']}/", "/", "/approvals/"):
        assert list_counts(pages.text(url)) == {"1"}, url
    world.work(2)
    assert list_counts(api.one("operations", kind="run.launch")["error"]) == {"1"}


def test_gate_shows_one_count_everywhere(world, api, pages, shop):
    api.post("policies/", 201, name="Production", approvals=3, stage="prod")
    run, gate = shop.at_gate()
    world.api("approver").post(f"gates/{gate['id']}/approve/")

    for url in (f"/runs/{run['id']}/", "/", "/approvals/"):
        assert list_counts(pages.text(url)) == {"1"}, url
