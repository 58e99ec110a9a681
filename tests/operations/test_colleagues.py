"""An answer is lost, and someone else acts in Azure before fleetweb looks again."""

from datetime import timedelta

import pytest

from apps.operations.runner import IN_DOUBT


@pytest.fixture
def url(world, shop):
    run = shop.launch(start=False)
    world.work()
    return f"runs/{run['id']}/"


def until_sent(world, ending, method=None):
    for _ in range(10):
        world.work(1)
        if world.writes(ending, method):
            return
    pytest.fail("The write never went out.")


def create_again(azure, shop):
    azure.add_run(shop.arm_id, "spring", strategy=shop.strategy_arm_id)


@pytest.mark.azure(start_delay=timedelta(seconds=10))
def test_a_start_is_not_sent_on_to_a_namesake(world, azure, api, shop, url):
    azure.fail("POST", "/start$", kind="drop", after=True)
    api.post(f"{url}start/")
    until_sent(world, "/start")
    azure.recreate(shop.run_arm_id)
    world.work(45, step=3)

    assert len(world.writes("/start")) == 1
    assert IN_DOUBT in api.one("operations", kind="run.start")["error"]


def test_a_delete_is_not_sent_on_to_a_namesake(world, azure, api, shop, url):
    azure.fail("DELETE", "/spring$", kind="drop", after=True)
    api.delete(url)
    until_sent(world, "/spring", "DELETE")
    create_again(azure, shop)
    world.work(45, step=3)

    assert azure.get(shop.run_arm_id)
    assert "re-created" in api.one("operations", kind="run.delete")["error"]


def test_a_delete_that_had_to_wait_spares_a_namesake(world, azure, api, shop, url):
    api.delete(url)
    azure.recreate(shop.run_arm_id)
    world.work()

    assert world.writes(method="DELETE") == []


def test_a_strategy_that_was_made_again_is_not_deleted_again(world, azure, api, shop):
    stages = azure.get(shop.strategy_arm_id)["properties"]["strategy"]["stages"]
    azure.fail("DELETE", "/staged$", kind="drop", after=True)
    api.delete(f"strategies/{shop.fields['strategy']}/")
    until_sent(world, "/staged", "DELETE")
    azure.add_strategy(shop.arm_id, "staged", stages)
    world.work(45, step=3)

    assert len([each for each in azure.requests if each.method == "DELETE"]) == 1


def test_a_launch_does_not_bring_back_a_run_that_was_deleted(world, azure, api, shop):
    azure.fail("PUT", "/spring$", kind="drop", after=True)
    unreadable = azure.fail("GET", "/spring$", times=None)
    shop.launch()
    until_sent(world, "/spring")
    world.sync()
    azure.delete(shop.run_arm_id)
    azure.faults.remove(unreadable)
    world.work(45, step=3)

    assert [each.method for each in world.writes()] == ["PUT"]
    assert api.one("operations")["state"] == "failed"


def test_a_start_that_azure_refused_is_not_done_when_a_colleague_starts(
    world, azure, api, shop, url
):
    refusal = azure.fail("POST", "/start$", status=412)
    api.post(f"{url}start/")
    for _ in range(10):
        world.work(0 if refusal.strikes else 1)
    azure.start(shop.run_arm_id)
    world.work()

    assert "Not started by fleetweb" in api.one("operations", kind="run.start")["error"]


@pytest.mark.azure(start_delay=timedelta(seconds=10))
def test_a_start_that_azure_accepted_is_owned_up_to(world, azure, api, shop, url):
    api.post(f"{url}start/")
    until_sent(world, "/start")
    azure.delete(shop.run_arm_id)
    world.work()

    assert "Azure accepted this" in api.one("operations", kind="run.start")["error"]


def test_a_skip_that_an_edit_undid_is_not_repeated(world, azure, api, shop, url):
    azure.fail("POST", "/skip$", kind="drop", after=True)
    api.post(f"{url}skip/", targets=[{"type": "Member", "name": "prod-1"}])
    until_sent(world, "/skip")
    azure.edit(shop.run_arm_id)
    world.work(45, step=3)

    assert len(world.writes("/skip")) == 1
    assert IN_DOUBT in api.one("operations", kind="run.skip")["error"]


def test_an_edit_is_not_sent_on_to_a_namesake(world, azure, api, shop, url):
    azure.fail("PUT", "/spring$", kind="drop", after=True)
    api.patch(url, stages=[{"name": "only", "groups": [{"name": "prod"}]}])
    world.work(1)
    assert len(world.writes("/spring", "PUT")) == 2  # The creation, then the edit.
    azure.delete(shop.run_arm_id)
    create_again(azure, shop)
    world.work(45, step=3)

    assert len(world.writes("/spring", "PUT")) == 2
    assert IN_DOUBT in api.one("operations", kind="run.edit")["error"]
