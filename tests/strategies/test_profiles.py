import pytest

from tests.estates import MEMBERS, TARGET

PROFILES = "auto-upgrade-profiles/"


@pytest.fixture
def stable(world, azure, api, shop):
    azure.add_profile(shop.arm_id, "stable", strategy=shop.strategy_arm_id, future={"a": 1})
    world.sync()
    return f"{PROFILES}{api.one('auto-upgrade-profiles')['id']}/"


def flags(profile):
    return {flag["code"]: flag["members"] for flag in profile["flags"]}


def generate(world, api, url):
    asked = api.post(f"{url}generate/")
    world.work(6)
    return api.get(f"operations/{asked['id']}/")


def test_every_channel_can_be_created_and_shows_its_target(world, api, shop):
    lts = {"target_kubernetes_version": "1.33", "long_term_support": True}
    for name, fields in {
        "a": {"channel": "Stable", "node_image_selection": "Consistent"},
        "b": {"channel": "Rapid", "strategy": shop.fields["strategy"]},
        "c": {"channel": "TargetKubernetesVersion", **lts},
        "d": {"channel": "NodeImage"},
        "e": {"channel": "SecurityPatch", "disabled": True},
    }.items():
        url = f"{PROFILES}{api.post(PROFILES, fleet=shop.id, name=name, **fields)['id']}/"
        world.work(1)
        assert fields.items() <= api.get(url).items()

    found = api.all("auto-upgrade-profiles")
    targets = [each["current_target"]["kubernetes_version"] for each in found]
    assert targets == [TARGET, "1.37.1", "1.33.9", None, None]
    assert [each["name"] for each in found if "no_strategy" not in flags(each)] == ["b"]
    assert {each["state"] for each in api.all("operations")} == {"done"}


def test_settings_that_do_not_fit_the_channel_are_refused(world, api, shop):
    for field, fields in (
        ("target_kubernetes_version", {"channel": "TargetKubernetesVersion"}),
        ("long_term_support", {"channel": "Stable", "long_term_support": True}),
        ("node_image_selection", {"channel": "NodeImage", "node_image_selection": "Latest"}),
    ):
        assert api.refusal(PROFILES, 400, fleet=shop.id, name="a", **fields).startswith(field)
    world.api("approver").post(PROFILES, 403, fleet=shop.id, name="a", channel="Stable")


def test_edits_keep_unknown_fields_and_deleting_ends_it(world, azure, api, shop, stable):
    seen = api.get(stable)["etag"]
    api.patch(stable, disabled=True, etag=seen)
    world.work(1)
    api.patch(stable, 409, channel="Rapid", etag=seen)
    api.patch(stable, channel="Rapid")
    world.work(1)

    saved = azure.get(api.get(stable)["resource_id"])["properties"]
    assert (saved["channel"], saved["disabled"], saved["future"]) == ("Rapid", True, {"a": 1})
    assert saved["updateStrategyId"] == shop.strategy_arm_id

    api.delete(stable)
    world.work(1)
    assert api.all("auto-upgrade-profiles") == []


def test_a_preview_channel_is_not_saved_through_another_api_version(
    world, api, settings, shop, stable
):
    api.patch(stable, channel="SecurityPatch")
    world.work(1)
    settings.FLEET_API_VERSION = "2026-06-01"

    assert "preview" in api.refusal(stable, method="patch", disabled=True)
    api.post(PROFILES, 409, fleet=shop.id, name="a", channel="SecurityPatch")
    api.post(PROFILES, fleet=shop.id, name="a", channel="Stable")


def test_a_profile_that_never_fired_is_behind_until_a_run_is_generated(world, api, stable):
    assert (flags(api.get(stable))["behind"], api.get(stable)["last_trigger"]) == (
        sorted(MEMBERS),
        None,
    )
    world.api("approver").post(f"{stable}generate/", 403)

    first, again = generate(world, api, stable)["result"], generate(world, api, stable)["result"]

    run = api.one("runs")
    assert (run["state"], run["kubernetes_version"]) == ("NotStarted", TARGET)
    assert (first["run"], first["existed"]) == (run["id"], False)
    assert (again["run"], again["existed"]) == (run["id"], True)
    assert (flags(api.get(stable)), api.get(stable)["planned_runs"]) == ({}, [run["id"]])

    api.post(f"runs/{run['id']}/skip/", targets=[{"type": "Member", "name": "prod-2"}])
    world.work(1)
    assert flags(api.get(stable)) == {"behind": ["prod-2"]}


def test_a_lost_answer_still_leads_to_the_run(world, azure, api, stable):
    azure.fail("POST", "generateUpdateRun$", status=504, after=True)

    assert generate(world, api, stable)["result"]["run"] == api.one("runs")["id"]
    assert len(world.writes()) == 1


def test_racing_members_and_a_failed_trigger_are_shown(world, azure, api, shop, stable):
    azure.change_cluster(shop.clusters["prod-1"], upgrade_channel="stable")
    azure.add_profile(azure.add_fleet("empty"), "idle")
    azure.release("1.36.4")
    world.sync()

    assert flags(api.get(stable))["racing"] == ["prod-1"]
    assert api.get(stable)["last_trigger"]["versions"] == ["1.36.4"]
    failed = api.one("auto-upgrade-profiles", name="idle")["last_trigger"]
    assert (failed["status"], "EmptyFleet" in failed["error"]) == ("Failed", True)
