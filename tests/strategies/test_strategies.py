import json

import pytest

from tests.estates import STAGES

ONE = [{"name": "all", "groups": [{"name": "prod", "maxConcurrency": "50%"}]}]
UNGATED = [*STAGES[:2], {"name": "prod", "groups": STAGES[2]["groups"]}]
BY_LABEL = [{"name": "all", "memberSelector": {"byLabel": "!never"}}]


@pytest.fixture
def url(shop):
    return f"strategies/{shop.fields['strategy']}/"


def names_in(azure, arm_id):
    return [stage["name"] for stage in azure.get(arm_id)["properties"]["strategy"]["stages"]]


@pytest.mark.parametrize("stages", [ONE, {"stages": ONE}, json.dumps({"stages": ONE})])
def test_a_strategy_is_created_from_a_list_an_object_or_text(world, azure, api, shop, stages):
    made = api.post("strategies/", fleet=shop.id, name="quick", stages=stages)
    assert (made["stages"], made["in_azure"], world.writes()) == (ONE, False, [])

    world.work()

    assert api.get(f"strategies/{made['id']}/")["in_azure"]
    assert names_in(azure, made["resource_id"]) == ["all"]
    assert api.all("audit", action="strategy.create")[-1]["after"] == {"stages": ONE}


def test_bad_input_names_its_field(api, shop):
    def refusal(status=400, **changes):
        fields = {"fleet": shop.id, "name": "quick", "stages": ONE, **changes}
        return api.refusal("strategies/", status, **fields)

    assert refusal(name="Quick").startswith("name Use lower-case")
    assert "stages.0.gruops Unknown field. Did you mean “groups”?" in refusal(
        stages=[{"name": "a", "gruops": []}]
    )
    assert refusal(stages="{").startswith("stages This is not valid JSON")
    assert "Add at least one stage" in refusal(stages=[])
    assert "already exists" in refusal(409, name="staged")
    assert api.all("operations") == []


def test_only_an_operator_of_the_fleet_changes_its_strategies(world, azure, shop, url):
    viewer = world.api("approver")
    stranger = world.api("operator", scope=azure.add_fleet("other"))

    viewer.post("strategies/", 403, fleet=shop.id, name="quick", stages=ONE)
    viewer.patch(url, 403, stages=ONE)
    viewer.delete(url, 403)
    stranger.post("strategies/", 400, fleet=shop.id, name="quick", stages=ONE)
    stranger.patch(url, 404, stages=ONE)
    world.api("operator", scope=shop.arm_id).patch(url, stages=ONE)


def test_a_creation_never_overwrites_a_strategy_that_we_had_not_seen(world, azure, api, shop):
    theirs = azure.add_strategy(shop.arm_id, "quick", STAGES)
    api.post("strategies/", fleet=shop.id, name="quick", stages=ONE)
    world.work()

    assert api.one("operations")["state"] == "failed"
    assert names_in(azure, theirs) == ["canary", "staging", "prod"]


def test_an_edit_is_sent_once_even_if_the_answer_is_lost(world, azure, api, shop, url):
    azure.fail("PUT", "/staged$", status=500, after=True)
    api.patch(url, stages=ONE, etag=api.get(url)["etag"])
    assert "still on its way" in api.refusal(url, method="patch", stages=UNGATED)
    world.work(40, 4)

    assert (api.one("operations")["state"], len(world.writes())) == ("done", 1)
    assert names_in(azure, shop.strategy_arm_id) == ["all"]
    assert len(api.all("audit", action="strategy.edit")[-1]["before"]["stages"]) == 3


def test_an_edit_that_changes_nothing_sends_nothing(api, url):
    api.patch(url, stages=STAGES)

    assert api.all("operations") == []


def test_someone_elses_change_is_never_overwritten(world, azure, api, shop, url):
    seen = api.get(url)["etag"]
    azure.edit(shop.strategy_arm_id, strategy={"stages": UNGATED})
    api.patch(url, stages=ONE, etag=seen)
    world.work()

    assert "someone changed it" in api.one("operations", state="failed")["error"]
    assert "someone changed it" in api.refusal(url, method="patch", stages=ONE, etag=seen)
    assert world.writes() == []


def test_a_lost_removal_does_not_pass_for_done_when_another_edit_lands(
    world, azure, api, shop, url
):
    azure.fail("PUT", "/staged$", status=500, times=None)
    api.patch(url, stages=UNGATED)
    world.work(2)
    azure.edit(shop.strategy_arm_id, strategy={"stages": STAGES})
    world.work(8, 4)

    assert api.one("operations")["state"] == "pending"


def test_fields_that_azure_added_survive_but_new_ones_are_errors(world, azure, api, shop, url):
    newer = {"stages": [{**ONE[0], "drainPolicy": {"mode": "slow"}}], "revision": 2}
    azure.edit(shop.strategy_arm_id, strategy=newer)
    world.sync()
    [stage] = api.get(url)["stages"]

    assert "Unknown field" in api.refusal(url, 400, "patch", stages=[{**stage, "other": 1}])
    api.patch(url, stages={"stages": [{**stage, "name": "renamed"}]})
    world.work()

    saved = azure.get(shop.strategy_arm_id)["properties"]["strategy"]
    assert saved == {"stages": [{**stage, "name": "renamed"}], "revision": 2}


def test_preview_fields_are_refused_under_another_api_version(api, shop, url, settings):
    settings.FLEET_API_VERSION = "2026-06-01"

    assert "stages.0.memberSelector" in api.refusal(url, method="patch", stages=BY_LABEL)
    api.post("strategies/", 409, fleet=shop.id, name="quick", stages=BY_LABEL)
    api.patch(url, stages=ONE)


def test_a_strategy_is_deleted_unless_a_profile_uses_it(world, azure, api, shop, url):
    profile = azure.add_profile(shop.arm_id, "weekly", strategy=shop.strategy_arm_id)
    world.sync()
    assert "weekly" in api.refusal(url, method="delete")

    azure.delete(profile)
    world.sync()
    api.delete(url)
    world.work()

    assert api.all("strategies") == []
    assert "not in Azure" in api.refusal(url, method="patch", stages=ONE)


def test_the_placement_says_who_lands_where(api, shop):
    stages = [*ONE, {"name": "again", "memberSelector": {"byLabel": "no=such"}}]
    found = api.post("strategies/placement/", 200, fleet=shop.id, stages=stages)

    assert found["stages"][0]["groups"] == [
        {"name": "prod", "concurrency": 1, "allowed_failures": 0, "members": ["prod-1", "prod-2"]}
    ]
    assert (found["left_out"], found["matched_twice"]) == (["canary-1", "staging-1"], [])


def test_the_starting_strategy_places_everyone_once(world, azure, api, shop):
    stages = api.get("strategies/starter/", fleet=shop.id)["stages"]
    found = api.post("strategies/placement/", 200, fleet=shop.id, stages=stages)

    assert [stage["name"] for stage in stages] == ["canary", "staging", "production"]
    assert found["left_out"] == found["matched_twice"] == []

    azure.add_fleet("empty")
    world.sync()
    api.get("strategies/starter/", 409, fleet=api.one("fleets", name="empty")["id"])
