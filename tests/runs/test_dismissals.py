"""Dismissing an ended run from the overview."""

import pytest


def list_troubled_runs(api):
    return [run["name"] for run in api.get("overview/")["troubled_runs"]]


def stop_run(world, api, url):
    api.post(f"{url}stop/")
    world.work()
    world.wait(minutes=11)
    world.wait(minutes=2)


@pytest.fixture
def run_url(world, shop):
    url = f"runs/{shop.launch(strategy=None)['id']}/"
    world.work()
    return url


def test_dismiss_hides_unverified_run_and_keeps_outcome(world, azure, api, pages, run_url):
    assert "ended unverified" in api.refusal(f"{run_url}dismiss/", comment="Too early")
    azure.fail("GET", "/managedClusters$", times=None)
    world.wait(hours=2)
    assert list_troubled_runs(api) == ["spring"]
    assert f"/{run_url}dismiss/" in pages.text("/")
    assert "comment" in api.refusal(f"{run_url}dismiss/", 400, comment=" ")

    pages.post(f"/{run_url}dismiss/", {"reason": "Checked with kubectl."})

    run = api.get(run_url)
    assert (run["outcome"], run["dismissal"]["reason"]) == ("unverified", "Checked with kubectl.")
    assert list_troubled_runs(api) == []
    assert "Checked with kubectl." in pages.text(f"/{run_url}")
    assert api.one("audit", action="run.dismiss")["reason"] == "Checked with kubectl."
    assert "already dismissed" in api.refusal(f"{run_url}dismiss/", comment="Again")


def test_dismissed_run_returns_after_restart_ends_unverified(world, api, run_url):
    stop_run(world, api, run_url)
    api.post(f"{run_url}dismiss/", 200, comment="Postponed")
    assert list_troubled_runs(api) == []

    api.post(f"{run_url}start/")
    world.work(8)
    stop_run(world, api, run_url)

    assert (list_troubled_runs(api), api.get(run_url)["dismissal"]) == (["spring"], None)
