import pytest

from tests.estates import STAGES, members_of


@pytest.fixture
def finish(world, api, shop):
    def finish(**changes):
        run = shop.launch(strategy=None, **changes)
        world.work()
        assert api.get(f"runs/{run['id']}/")["outcome"] is None
        world.wait(hours=2)
        world.work()
        return api.get(f"runs/{run['id']}/")

    return finish


def test_a_run_is_verified_on_its_clusters(pages, finish):
    run = finish()

    assert (run["state"], run["outcome"], run["catch_up"]) == ("Completed", "verified", [])
    assert "Verified" in pages.text("/runs/")


def test_a_pool_left_behind_is_no_success_anywhere(azure, api, pages, shop, finish):
    azure.change_cluster(shop.clusters["prod-1"], stuck_pools={"system"})
    run = finish()

    member = members_of(run)["prod-1"]
    assert (run["state"], run["outcome"], run["leftovers"]) == (
        "Completed",
        "incomplete",
        ["prod-1"],
    )
    assert (member["state"], member["outcome"]) == ("Completed", "incomplete")
    assert "Pool system is still on 1.35.4." in member["facts"]
    for url in ("/", "/runs/", f"/runs/{run['id']}/"):
        assert "Incomplete: 1 left" in pages.text(url)
    assert "Left behind" in pages.text(f"/runs/{run['id']}/")


def test_an_end_is_unverified_while_the_clusters_cannot_be_read(world, azure, api, shop):
    run = shop.launch(strategy=None)
    world.work()
    outage = azure.fail("GET", "/managedClusters$", times=None)
    world.wait(hours=2)
    assert api.one("runs")["outcome"] == "unverified"

    outage.times = outage.strikes
    world.wait(minutes=1)
    world.work()
    assert api.get(f"runs/{run['id']}/")["outcome"] == "verified"


def test_a_restart_clears_the_outcome(world, api, shop):
    url = f"runs/{shop.launch()['id']}/"
    world.work()
    api.post(f"{url}stop/")
    world.work()
    world.wait(minutes=11)
    assert api.get(url)["outcome"] == "incomplete"

    api.post(f"{url}start/")
    world.work(8)
    assert api.get(url)["outcome"] is None


def test_excluded_members_are_listed_beside_a_verified_run(pages, finish):
    run = finish(exclude=["prod-2"])

    assert (run["outcome"], run["excluded"], run["catch_up"]) == (
        "verified",
        ["prod-2"],
        ["prod-2"],
    )
    assert "Verified, 1 excluded" in pages.text("/runs/")


def test_a_member_skipped_after_the_launch_is_left_over(world, api, shop):
    url = f"runs/{shop.launch(strategy=None)['id']}/"
    world.work()
    api.post(f"{url}skip/", targets=[{"type": "Member", "name": "prod-2"}])
    world.work()
    world.wait(hours=2)

    assert (api.get(url)["outcome"], api.get(url)["leftovers"]) == ("incomplete", ["prod-2"])


def test_a_catch_up_run_takes_just_the_leftovers_on_the_same_images(
    world, azure, api, pages, shop, finish
):
    azure.change_cluster(shop.clusters["prod-1"], stuck_pools={"system"})
    first = finish(exclude=["prod-2"])
    azure.change_cluster(shop.clusters["prod-1"], stuck_pools=set())
    azure.release_image()
    world.wait(minutes=6)

    url = pages.post(f"/runs/{first['id']}/catch-up/").url.lstrip("/")
    assert "has not ended" in api.refusal(f"runs/{first['id']}/catch-up/")
    api.post(f"{url}start/")
    world.work(8)
    world.wait(minutes=14)
    assert api.get(f"runs/{first['id']}/")["catch_up"]
    world.wait(minutes=4)  # Less than the time between two reviews of the first run.

    second = api.get(url)
    upgraded = [
        name for name, member in members_of(second).items() if member["state"] == "Completed"
    ]
    assert (upgraded, second["outcome"], second["excluded"]) == (
        ["prod-1", "prod-2"],
        "verified",
        [],
    )
    assert len({azure.cluster(each).pools[0].image for each in shop.clusters.values()}) == 1
    first = api.get(f"runs/{first['id']}/")
    assert (first["outcome"], first["catch_up"]) == ("incomplete", [])
    assert "no run is in trouble" in pages.text("/")


@pytest.mark.parametrize("watched", [True, False])
def test_the_latest_node_images_are_verified_too(world, azure, api, shop, finish, watched):
    if watched:
        finish(upgrade_type="NodeImageOnly", kubernetes_version=None, node_image_selection="Latest")
    else:
        azure.add_run(shop.arm_id, upgrade_type="NodeImageOnly", start=True)
        world.wait(hours=2)
        world.wait(minutes=6)

    assert api.one("runs")["outcome"] == "verified"


def test_a_run_that_excluded_everyone_is_no_success(world, azure, api, shop):
    url = f"runs/{shop.launch(start=False)['id']}/"
    world.work()
    api.post(f"{url}skip/", targets=[{"type": "Stage", "name": each["name"]} for each in STAGES])
    world.work()
    assert "no member" in api.refusal(f"{url}start/")

    azure.start(shop.run_arm_id)
    world.sync()
    world.work(8)
    run = api.get(url)
    assert (run["outcome"], len(run["catch_up"])) == ("unverified", 4)
