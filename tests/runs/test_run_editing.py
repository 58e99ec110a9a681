import pytest

from tests.estates import STAGES, members_of

TOGETHER = [{"name": "all", "groups": [{"name": each} for each in ("canary", "staging", "prod")]}]


@pytest.fixture
def url(world, shop):
    run = shop.launch(start=False, exclude=["prod-2"])
    world.work()
    return f"runs/{run['id']}/"


def skipped(azure, shop):
    states = azure.member_states(shop.run_arm_id)
    return {name for name, state in states.items() if state == "Skipped"}


def test_the_stages_change_and_whoever_was_skipped_stays_skipped(world, azure, api, shop, url):
    azure.skip(shop.run_arm_id, "canary", "Stage")
    api.patch(url, stages=TOGETHER)
    world.work(10)

    assert api.one("operations", kind="run.edit")["state"] == "done"
    assert [stage["name"] for stage in api.get(url)["stages"]] == ["all"]
    assert skipped(azure, shop) == {"canary-1", "prod-2"}
    assert "updateStrategyId" not in azure.get(shop.run_arm_id)["properties"]
    assert len(api.get(f"strategies/{shop.fields['strategy']}/")["stages"]) == len(STAGES)


@pytest.mark.parametrize(
    ("change", "stays_skipped"),
    [
        ({}, True),
        ({"afterStageWaitInSeconds": 7200}, False),
        ({"groups": [{"name": "staging"}, {"name": "canary"}]}, False),
    ],
)
def test_a_skipped_wait_comes_back_only_if_it_changed(world, api, shop, change, stays_skipped):
    url = f"runs/{shop.launch(start=False)['id']}/"
    world.work()
    api.post(f"{url}skip/", targets=[{"type": "AfterStageWait", "name": "staging"}])
    world.work()

    [edit, *_] = api.patch(url, stages=[STAGES[1] | change, STAGES[2]])["operations"]
    world.work(10)

    assert api.one("operations", kind="run.edit")["state"] == "done"
    assert (api.get(url)["stages"][0]["wait_state"] == "Skipped") == stays_skipped
    assert ("brings back the wait after staging" in edit["summary"]) != stays_skipped


def test_if_skipping_again_fails_the_start_still_leaves_them_out(world, azure, api, shop, url):
    azure.skip(shop.run_arm_id, "canary-1")
    azure.fail("POST", "/skip$", status=403)
    api.patch(url, stages=TOGETHER)
    world.work(10)
    assert api.one("operations", kind="run.edit")["state"] == "failed"
    assert skipped(azure, shop) == set()

    api.post(f"{url}start/")
    world.work(10)

    assert members_of(api.get(url))["prod-1"]["state"] == "Running"
    assert skipped(azure, shop) == {"canary-1", "prod-2"}


def test_a_run_that_is_starting_or_started_cannot_be_edited(world, api, url):
    world.api("approver").patch(url, 403, stages=TOGETHER)
    api.post(f"{url}start/")
    assert "being started" in api.refusal(url, method="patch", stages=TOGETHER)

    world.work()
    assert "is Running" in api.refusal(url, method="patch", stages=TOGETHER)


def test_a_run_that_someone_started_meanwhile_is_left_alone(world, azure, api, shop, url):
    api.patch(url, stages=TOGETHER)
    azure.start(shop.run_arm_id)
    world.work()

    assert "already Running" in api.one("operations", state="failed")["error"]
    assert len(api.get(url)["stages"]) == len(STAGES)


def test_a_start_confirmed_for_the_old_stages_does_not_run_the_new(world, api, url):
    api.patch(url, stages=TOGETHER)
    api.client.post(f"/api/v1/{url}start/")
    world.work(10)

    assert (api.get(url)["state"], len(api.get(url)["stages"])) == ("NotStarted", 1)
    assert world.writes("/start") == []


def test_stages_that_cannot_run_are_refused(api, url):
    nobody = [{"name": "none", "groups": [{"name": "none"}]}]
    twice = [*TOGETHER, {"name": "again", "memberSelector": {"byLabel": "!never"}}]

    assert "no member" in api.refusal(url, method="patch", stages=nobody)
    assert "more than once" in api.refusal(url, method="patch", stages=twice)
