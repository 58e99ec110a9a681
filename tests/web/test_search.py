from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from apps.runs.models import TimelineMessage
from tests.campaigns.support import Campaign


def names(found):
    return {kind: [each["name"] for each in rows] for kind, rows in found.items()}


def test_one_box_finds_clusters_fleets_and_runs(world, api, pages, shop):
    shop.launch(name="prod-push", start=False)
    world.work()

    assert names(api.get("search/", q="PROD")) == {
        "fleets": [],
        "campaigns": [],
        "runs": ["prod-push"],
        "deleted_runs": [],
        "messages": [],
        "clusters": ["prod-1", "prod-2"],
    }
    assert f'href="/fleets/{shop.id}/"' in pages.text("/search/?q=sho")
    assert "Nothing matches" in pages.text("/search/?q=zebra")


def test_a_search_keeps_to_the_users_scope(world, azure, shop):
    other = azure.add_fleet("other")
    azure.add_member(other, "prod-9")
    world.sync()

    assert names(world.api("viewer", scope=other).get("search/", q="prod"))["clusters"] == [
        "prod-9"
    ]


@pytest.fixture
def outsider(world, azure):
    other = azure.add_fleet("other")
    world.sync()
    return world.api("viewer", scope=other)


def test_search_finds_campaigns_and_deleted_runs_in_scope(world, azure, api, pages, shop, outsider):
    campaign = Campaign(world, api, {"fleet": shop.id}, name="Spring rollout")
    shop.launch(start=False)
    world.work()
    azure.delete(shop.run_arm_id)
    world.sync()

    results = names(api.get("search/", q="spring"))

    assert (results["campaigns"], results["deleted_runs"]) == (["Spring rollout"], ["spring"])
    assert results["runs"] == []
    html = pages.text("/search/?q=spring")
    assert f'href="/{campaign.url}"' in html
    assert "Deleted runs" in html
    assert not any(outsider.get("search/", q="spring").values())


def test_search_finds_timeline_messages_in_scope(world, azure, api, pages, shop, outsider):
    azure.change_cluster(shop.clusters["canary-1"], drain_failure=True)
    run = shop.launch()
    world.work()
    world.wait(hours=1)

    [match] = api.get("search/", q="DRAIN evict")["messages"]

    assert match["run"] == run["id"]
    timeline_url = f"/runs/{run['id']}/timeline/?q=drain"
    assert timeline_url in pages.text("/search/?q=drain")
    assert "canary-1" in pages.text(timeline_url).partition('id="results"')[2]
    rows = api.all(f"runs/{run['id']}/timeline", q="drain")
    assert rows
    assert all("drain" in row["message"].lower() for row in rows)
    assert outsider.get("search/", q="drain")["messages"] == []

    TimelineMessage.objects.all().delete()
    migration = import_module("apps.runs.migrations.0008_copy_timeline_messages")
    migration.copy_timeline_messages(apps, SimpleNamespace(connection=connection))
    [copied] = api.get("search/", q="DRAIN evict")["messages"]
    assert (copied["run"], copied["message"]) == (run["id"], match["message"])


@pytest.mark.parametrize(
    ("query", "expected"),
    [("env=prod", ["web"]), ("ENV=Prod tier=1", ["web"]), ("env=prod db", []), ('="', [])],
)
def test_label_search_matches_whole_pairs(world, azure, api, query, expected):
    fleet = azure.add_fleet()
    azure.add_member(fleet, "web", labels={"env": "prod", "tier": "1"})
    azure.add_member(fleet, "db", labels={"env": "production", "old-env": "prod"})
    world.sync()

    assert names(api.get("search/", q=query))["clusters"] == expected
    for collection in ("clusters", "members"):
        assert [row["name"] for row in api.all(collection, q=query)] == expected


def test_label_search_omits_labels_in_fleets_outside_scope(world, azure, api):
    subscription = "11111111-2222-3333-4444-555555555555"
    azure.add_subscription(subscription, "Workloads")
    cluster = azure.add_cluster("web", subscription=subscription)
    azure.add_member(azure.add_fleet(), cluster, labels={"env": "prod"})
    world.sync()
    viewer = world.api("viewer", scope=f"/subscriptions/{subscription}")

    assert api.one("clusters", q="env=prod")["id"] == viewer.one("clusters", q="web")["id"]
    assert viewer.all("clusters", q="env=prod") == []
    assert viewer.get("search/", q="env=prod")["clusters"] == []
