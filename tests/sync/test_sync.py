from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.clusters.models import Cluster
from apps.gateway import azure as gateway
from apps.mirror.store import store
from apps.planning.ids import ResourceId
from apps.simulator.builder import SUBSCRIPTION

OTHER = "22222222-2222-4222-8222-222222222222"


def names(api, collection, **query):
    return sorted(each["name"] for each in api.all(collection, **query))


def failures(api):
    return {each["error"] for each in api.all("sync") if each["error"]}


@pytest.mark.azure(page_size=2)
def test_everything_is_read_across_pages_and_subscriptions(world, azure, api):
    fleet = azure.add_fleet()
    for number in range(5):
        azure.add_member(fleet, f"web-{number}", "web")
    azure.add_cluster("loner", subscription=OTHER)
    strategy = azure.add_strategy(fleet, "all", [{"name": "one", "groups": [{"name": "web"}]}])
    azure.add_profile(fleet, "stable", strategy=strategy)
    azure.add_run(fleet, "from-the-portal", start=True)
    world.work(2)

    assert len(api.all("members")) == 5
    assert names(api, "clusters", in_fleet=False) == ["loner"]
    assert api.one("auto-upgrade-profiles")["strategy"] == api.one("strategies")["id"]
    assert (api.one("runs")["state"], api.one("runs")["requested_by"]) == ("Running", "")


def test_a_member_whose_cluster_we_cannot_read_is_shown_as_unknown(world, azure, api, pages):
    azure.add_subscription(OTHER, listed=False)
    azure.add_member(azure.add_fleet(), "hidden", subscription=OTHER)
    world.sync()

    cluster = api.get(f"clusters/{api.one('members')['cluster']}/")
    assert (cluster["readable"], cluster["kubernetes_version"]) == (False, "")
    assert "Cannot be read" in pages.text(f"/fleets/{cluster['fleet']}/")


def test_a_403_says_what_to_do_keeps_old_data_and_spares_the_others(world, azure, api, pages):
    azure.add_cluster("old")
    world.sync()
    azure.deny()
    azure.add_cluster("new", subscription=OTHER)
    world.sync()

    assert names(api, "clusters") == ["new", "old"]
    assert "Grant it Reader" in pages.text("/sync/")
    assert "failing" in pages.text("/clusters/")

    azure.deny(denied=False)
    world.sync()
    assert failures(api) == set()


def test_an_unregistered_provider_is_explained_and_left_alone(world, azure, api):
    azure.add_subscription()
    azure.unregister("Microsoft.ContainerService")
    world.sync()

    message = api.one("sync", kind="clusters")["error"]
    assert (
        f"az provider register --namespace Microsoft.ContainerService --subscription {SUBSCRIPTION}"
        in message
    )
    assert {each.method for each in azure.requests} == {"GET"}


@pytest.mark.azure(page_size=2)
@pytest.mark.parametrize(
    "fault", [{"status": 500}, {"kind": "malformed"}, {"kind": "drop"}], ids=str
)
@pytest.mark.parametrize(
    ("path", "collection"), [("managedClusters", "clusters"), ("members", "members")]
)
def test_a_listing_that_fails_on_page_two_deletes_nothing(
    world, api, shop, fault, path, collection
):
    world.azure.fail("GET", f"/{path}$", later_pages=True, **fault)
    world.sync()

    assert failures(api)
    assert len(api.all(collection)) == 4


def test_a_reply_without_a_list_is_not_an_empty_list(world, shelf, api):
    fleet = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/g/providers/"
    shelf.put({"id": f"{fleet}Microsoft.ContainerService/fleets/edge"})
    world.sync()
    shelf.answers = {"/fleets": (200, {"message": "Welcome to the proxy"})}
    world.sync()

    assert names(api, "fleets") == ["edge"]
    assert failures(api)


def test_a_throttled_read_waits_as_told_and_is_no_failure(world, azure, api):
    azure.add_cluster("web")
    azure.fail("GET", "/managedClusters$", status=429, seconds=12)
    world.work(10)
    assert (names(api, "clusters"), failures(api)) == ([], set())

    world.work(4)
    assert names(api, "clusters") == ["web"]
    assert [r.status for r in azure.requests if r.path.endswith("/managedClusters")] == [429, 200]


@pytest.mark.azure(throttling=True)
def test_windows_are_read_within_azures_limit(world, azure):
    for number in range(75):
        azure.add_cluster(f"web-{number}")
    world.work(40, step=2)

    assert not Cluster.objects.filter(windows_read_at=None).exists()
    assert 429 not in {each.status for each in azure.requests}


def test_a_slow_read_never_overwrites_a_newer_one(world, azure, api, shop):
    began = timezone.now()
    old = gateway.get(ResourceId(shop.clusters["prod-1"]))
    azure.change_cluster(shop.clusters["prod-1"], stopped=True)
    azure.add_cluster("newcomer")
    world.sync()

    store(
        Cluster,
        [old],
        read_at=began,
        all_of=Cluster.objects.filter(name__in=["prod-1", "newcomer"]),
    )

    assert api.one("clusters", name="prod-1")["state"] == "Stopped"
    assert "newcomer" in names(api, "clusters")


def test_an_unchanged_estate_rewrites_no_resource_and_asks_nothing_per_cluster(world, shop):
    with CaptureQueriesContext(connection) as queries:
        world.azure.clear_requests()
        world.sync()

    writes = [query["sql"] for query in queries if query["sql"].startswith(("INSERT", "UPDATE"))]
    assert [sql for sql in writes if "document" in sql] == []
    assert not [each for each in world.azure.requests if "/managedClusters/" in each.path]


def test_what_is_gone_from_azure_keeps_its_history(world, azure, api, pages, shop):
    run = shop.launch(start=False)
    world.work()
    azure.delete(shop.arm_id)
    world.sync()

    assert api.all("fleets") == api.all("members") == api.all("runs") == []
    assert "Deleted in Azure" in pages.text(f"/runs/{run['id']}/")
    assert failures(api) == set()


def test_a_run_created_again_under_its_name_is_another_run(world, azure, api, shop):
    first = shop.launch()
    world.work()
    azure.recreate(shop.run_arm_id)
    world.sync()

    assert api.one("runs")["id"] != first["id"]
    assert api.get(f"runs/{first['id']}/")["gone_at"]


def test_only_the_named_subscriptions_are_read(world, azure, api, settings):
    azure.add_cluster("mine")
    azure.add_cluster("theirs", subscription=OTHER)
    world.sync()
    settings.SUBSCRIPTIONS = [SUBSCRIPTION]
    world.sync()
    azure.clear_requests()
    world.sync()

    assert names(api, "clusters") == ["mine"]
    assert not [each for each in azure.requests if OTHER in each.path]


def test_sync_now_is_for_everyone_but_viewers(world, azure, api, shop):
    azure.add_cluster("newcomer")
    world.api("viewer").post("sync/", 403)
    assert world.pages("viewer").post("/sync/now/").status_code == 403
    world.work()
    assert "newcomer" not in names(api, "clusters")

    assert world.pages("approver").post("/sync/now/").status_code == 302
    world.work(1)
    assert "newcomer" in names(api, "clusters")


def test_every_page_says_when_the_workers_have_stopped(world, pages, shop):
    assert "Out of date" not in pages.text("/fleets/")

    world.clock.shift(timedelta(minutes=5))

    assert "Out of date" in pages.text("/fleets/")
    assert "5 min ago" in pages.text("/clusters/")


def test_an_open_board_notices_a_start_made_elsewhere(world, azure, api, pages, shop):
    run = shop.launch(start=False)
    world.work()
    pages.text(f"/runs/{run['id']}/")
    azure.start(shop.run_arm_id)
    world.work(4)

    assert api.one("runs")["state"] == "Running"
