"""AKS reports the target version after a failed upgrade. No page or rule may accept it."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from apps.planning.health import FAIL
from apps.runs.gate_checks import earlier_stages
from apps.runs.models import Gate, Review, Run
from apps.simulator.clusters import Pool
from tests.campaigns.support import Campaign, add_fleet
from tests.estates import TARGET, members_of

TOLERANT_STAGES = [
    {
        "name": "all",
        "maxAllowedFailures": "1",
        "groups": [
            {"name": name, "maxAllowedFailures": "1"} for name in ("canary", "staging", "prod")
        ],
    }
]


@pytest.fixture
def run_until_failure(world, azure, shop):
    """Return a function that launches a run whose drain fails on canary-1, and returns its URL."""

    def run_until_failure(**changes):
        azure.change_cluster(shop.clusters["canary-1"], drain_failure=True)
        url = f"runs/{shop.launch(**{'strategy': None} | changes)['id']}/"
        world.work()
        world.wait(hours=1)
        world.work()
        azure.change_cluster(shop.clusters["canary-1"], drain_failure=False)
        return url

    return run_until_failure


def finish_run(world):
    world.work(8)
    world.wait(hours=2)
    world.work()


def test_failed_member_is_incomplete_and_restart_verifies_it(world, api, run_until_failure):
    url = run_until_failure()

    run = api.get(url)
    member = members_of(run)["canary-1"]
    assert (run["state"], run["outcome"]) == ("Failed", "incomplete")
    assert (member["outcome"], member["reason"]) == ("incomplete", "disruption_budget")
    assert f"Pool system reports {TARGET}, but is Failed." in member["facts"]
    assert "canary-1" in run["catch_up"]

    api.post(f"{url}start/")
    finish_run(world)
    run = api.get(url)
    assert (run["outcome"], members_of(run)["canary-1"]["state"]) == ("verified", "Completed")


def test_member_skipped_after_failure_is_incomplete(world, api, run_until_failure):
    url = run_until_failure()
    api.post(f"{url}skip/", targets=[{"type": "Member", "name": "canary-1"}])
    world.work()
    api.post(f"{url}start/")
    finish_run(world)

    run = api.get(url)
    assert (run["state"], members_of(run)["canary-1"]["state"]) == ("Completed", "Skipped")
    assert (run["outcome"], run["catch_up"]) == ("incomplete", ["canary-1"])


@pytest.mark.parametrize(("is_skipped", "expected"), [(True, "incomplete"), (False, "verified")])
def test_migration_reopens_only_false_verified_outcome(
    world, azure, api, shop, run_until_failure, is_skipped, expected
):
    url = run_until_failure()
    if is_skipped:
        azure.skip(shop.run_arm_id, "canary-1")
    azure.start(shop.run_arm_id)
    finish_run(world)
    azure.change_cluster(shop.clusters["canary-1"], state="Failed")
    world.sync()
    Run.objects.update(outcome="verified")
    Review.objects.update(open=False)

    migration = import_module("apps.runs.migrations.0006_reopen_false_verified_outcomes")
    migration.reopen_outcomes(apps, SimpleNamespace(connection=connection))
    world.work()

    assert api.get(url)["outcome"] == expected


@pytest.mark.parametrize(
    "upgrade",
    [
        {},
        {"upgrade_type": "NodeImageOnly", "kubernetes_version": None},
        {
            "upgrade_type": "NodeImageOnly",
            "kubernetes_version": None,
            "node_image_selection": "Latest",
        },
    ],
    ids=["full", "consistent_images", "latest_images"],
)
def test_tolerated_failure_is_repaired_by_catch_up(
    world, azure, api, shop, run_until_failure, upgrade
):
    azure.add_strategy(shop.arm_id, "tolerant", TOLERANT_STAGES)
    world.sync()
    url = run_until_failure(strategy=api.one("strategies", name="tolerant")["id"], **upgrade)
    run = api.get(url)
    assert (run["state"], run["outcome"]) == ("Completed", "incomplete")
    assert run["catch_up"] == ["canary-1"]

    catch_up_url = f"runs/{api.post(f'{url}catch-up/')['id']}/"
    world.work()
    api.post(f"{catch_up_url}start/")
    finish_run(world)
    world.wait(minutes=6)

    catch_up = api.get(catch_up_url)
    assert members_of(catch_up)["canary-1"]["state"] == "Completed"
    assert catch_up["outcome"] == "verified"
    assert (api.get(url)["outcome"], api.get(url)["catch_up"]) == ("incomplete", [])


def test_preview_counts_failed_member_as_due(api, shop, run_until_failure):
    run_until_failure()

    preview = api.post(
        "previews/",
        200,
        **shop.fields | {"strategy": None},
    )
    findings = [(finding["code"], finding["member"]) for finding in preview["findings"]]
    assert ("cluster_failed", "canary-1") in findings
    assert "canary-1" in [slot["member"] for slot in preview["forecast"]["schedule"]]
    assert [finding for finding in preview["findings"] if finding["severity"] == "block"] == []


def test_campaign_plans_step_for_failed_member(world, api, shop, run_until_failure):
    run_until_failure()

    fleet = {"fleet": shop.id, "strategy": None}
    campaign = Campaign(world, api, fleet, version="1.36")
    assert campaign.steps == [(TARGET, sorted(shop.clusters))]
    assert campaign.buckets["canary-1"] == "planned"

    campaign.launch()
    campaign.until("completed")
    assert campaign.buckets["canary-1"] == "verified"


def test_failed_cluster_stays_on_previous_minor_in_lists(world, api, pages, run_until_failure):
    url = run_until_failure()

    cluster = api.one("clusters", version_confirmed=False)
    assert (cluster["name"], cluster["state"]) == ("canary-1", "Failed")
    assert (cluster["kubernetes_version"], cluster["trailing_pools"]) == (TARGET, 1)
    assert cluster["support"]["last_day"] == "2027-03-31"
    assert api.all("clusters", kubernetes_version="1.36") == []
    assert [(row["minor"], row["clusters"]) for row in api.get("estate/")["versions"]] == [
        ("1.35", 4)
    ]
    assert [row["unconfirmed_count"] for row in api.get("estate/")["fleets"]] == [1]
    page = pages.text(f"/clusters/{cluster['id']}/")
    assert "The cluster was last ready on 1.35.4." in page
    assert "not reached" in page
    assert "1 with an unconfirmed version" in pages.text("/clusters/estate/")

    api.post(f"{url}start/")
    finish_run(world)
    cluster = api.get(f"clusters/{cluster['id']}/")
    assert (cluster["version_confirmed"], cluster["trailing_pools"]) == (True, 0)
    assert cluster["support"]["last_day"] == "2027-06-30"


def test_failed_pool_without_history_does_not_look_healthy(world, azure, api, pages):
    azure.add_cluster("web", TARGET, pools=[Pool(), Pool("batch", state="Canceled")])
    world.sync()

    cluster = api.one("clusters", trailing=True)
    assert (cluster["state"], cluster["version_confirmed"]) == ("Canceled", False)
    for url in ("/clusters/", f"/clusters/{cluster['id']}/"):
        assert "At most 177 days left" in pages.text(url)


def test_gate_check_fails_for_member_skipped_after_failure(world, api, shop, run_until_failure):
    url = run_until_failure(strategy=shop.fields["strategy"])
    api.post(f"{url}skip/", targets=[{"type": "Member", "name": "canary-1"}])
    world.work()
    api.post(f"{url}start/")
    world.work(8)
    world.wait(minutes=31)
    world.work()

    result = earlier_stages(Gate.objects.get())
    assert (result.verdict, result.detail) == (FAIL, "Short of the target: canary-1.")


def set_pool_state(world, cluster_id, state):
    world.azure.cluster(cluster_id).pools[0].state = state
    world.sync()


def test_scaling_pool_stays_verified_until_it_fails(world, api):
    fleet, clusters = add_fleet(world, api, current=TARGET, old="1.35.4")
    set_pool_state(world, clusters["current"], "Scaling")
    campaign = Campaign(world, api, fleet, version="1.36")
    assert campaign.buckets == {"current": "verified", "old": "planned"}

    set_pool_state(world, clusters["current"], "Failed")
    set_pool_state(world, clusters["current"], "Updating")
    assert api.one("clusters", version_confirmed=False)["name"] == "current"
    assert Campaign(world, api, fleet, version="1.36", name="Later").buckets["current"] == "unknown"


def test_campaign_step_waits_for_member_that_is_scaling(world, api):
    fleet, clusters = add_fleet(world, api, web="1.35.4")
    campaign = Campaign(world, api, fleet, version="1.36")
    campaign.launch()
    world.clock.shift(11 * 60)
    world.azure.cluster(clusters["web"]).pools[0].state = "Scaling"
    world.work()
    world.wait(minutes=10)
    world.work(12, step=4)
    assert campaign.states == ["running"]

    set_pool_state(world, clusters["web"], "Succeeded")
    campaign.until("completed")
