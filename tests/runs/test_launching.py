import pytest

from tests.estates import MEMBERS, STAGES, TARGET, members_of


def test_the_whole_journey_through_the_api(world, azure, api, shop):
    run = shop.launch()
    url = f"runs/{run['id']}/"
    assert (run["state"], world.writes()) == ("Creating", [])

    world.work()
    states = {name: member["state"] for name, member in members_of(api.get(url)).items()}
    assert states == dict.fromkeys(MEMBERS, "NotStarted") | {"canary-1": "Running"}

    world.wait(minutes=31)
    waiting = api.get(url)
    assert waiting["state"] == "Pending"
    assert waiting["headline"].startswith("Waiting for 1 approval")
    assert members_of(waiting)["prod-1"]["reason"] == "gate"
    gate = api.one("gates", run=run["id"], state="Pending")
    assert gate["releases"] == ["prod-1", "prod-2"]

    api.post(f"gates/{gate['id']}/approve/", comment="Staging looks good")
    world.work()
    world.wait(minutes=11)

    assert api.get(url)["state"] == "Completed"
    assert {each["kubernetes_version"] for each in api.all("clusters")} == {TARGET}
    assert [each["state"] for each in api.all("operations")] == ["done", "done"]
    approval = api.all("audit", action="gate.approve")[-1]
    assert (approval["actor"], approval["via"]) == ("ada", "api")
    assert approval["reason"] == "Staging looks good"


def test_images_are_consistent_unless_asked_otherwise(world, api, shop):
    default = shop.launch(start=False)
    latest = shop.launch(name="other", start=False, node_image_selection="Latest")
    world.work()

    assert api.get(f"runs/{default['id']}/")["node_image_selection"] == "Consistent"
    assert api.get(f"runs/{latest['id']}/")["node_image_selection"] == "Latest"


def test_a_run_is_saved_without_starting_unless_start_is_given(world, api, shop):
    run = api.post("runs/", name="spring", **shop.fields)
    world.work()
    assert api.get(f"runs/{run['id']}/")["state"] == "NotStarted"

    api.post(f"runs/{run['id']}/start/")
    world.work()
    assert api.get(f"runs/{run['id']}/")["state"] == "Running"


def test_a_start_may_follow_the_creation_at_once(world, api, shop):
    run = shop.launch(start=False)
    api.post(f"runs/{run['id']}/start/")
    world.work()

    assert api.get(f"runs/{run['id']}/")["state"] == "Running"


def test_excluded_members_are_skipped_before_the_start(world, azure, api, shop):
    run = shop.launch(exclude=["canary-1"])
    world.work()

    assert [each.path.rpartition("/")[2] for each in world.writes()] == ["spring", "skip", "start"]
    assert members_of(api.get(f"runs/{run['id']}/"))["canary-1"]["reason"] == "excluded"
    assert azure.member_states(shop.run_arm_id)["staging-1"] == "Running"


@pytest.mark.parametrize("stages", [STAGES, {"stages": STAGES}])
def test_stages_are_taken_as_a_list_or_as_the_whole_file(world, api, shop, stages):
    run = shop.launch(strategy=None, stages=stages)
    world.work()

    names = [stage["name"] for stage in api.get(f"runs/{run['id']}/")["stages"]]
    assert names == ["canary", "staging", "prod"]


def test_without_a_strategy_every_member_is_in_one_group(world, api, shop):
    run = shop.launch(strategy=None, upgrade_type="NodeImageOnly", kubernetes_version=None)
    world.work()

    detail = api.get(f"runs/{run['id']}/")
    assert (detail["state"], set(members_of(detail))) == ("Running", set(MEMBERS))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "Spring 2027"}, "name"),
        ({"kubernetes_version": "newest"}, "kubernetes_version"),
        ({"kubernetes_version": None}, "kubernetes_version"),
        ({"upgrade_type": "NodeImageOnly"}, "takes no version"),
        ({"upgrade_type": "Everything"}, "upgrade_type"),
        ({"stages": STAGES}, "not both"),
        ({"strategy": None, "stages": [{"name": "a", "gruops": []}]}, "groups"),
        ({"exclude": ["prod-9"]}, "no member named prod-9"),
        ({"excluded": ["prod-1"]}, "Unknown field"),
        ({"fleet": 10**30}, "fleet"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(world, api, shop, change, cause):
    assert cause in api.refusal("runs/", 400, **{**shop.fields, "name": "spring", **change})
    assert api.all("runs") == api.all("operations") == []


def test_a_run_that_would_upgrade_nobody_is_refused(api, shop):
    assert "no member" in api.refusal("runs/", **shop.fields, name="a", exclude=list(MEMBERS))


def change_membership(azure, shop):
    azure.add_member(shop.arm_id, "prod-3", "prod")


def move_production_to_canary(azure, shop):
    azure.edit(f"{shop.arm_id}/members/prod-1", group="canary")


def remove_the_gate(azure, shop):
    stages = [{**stage, "beforeGates": []} for stage in STAGES]
    azure.edit(shop.strategy_arm_id, strategy={"stages": stages})


@pytest.mark.parametrize(
    ("meddle", "cause"),
    [
        (change_membership, "also holds prod-3"),
        (move_production_to_canary, "another group or cluster for prod-1"),
        (remove_the_gate, "gates or limits differ"),
    ],
)
def test_a_run_that_is_not_what_was_confirmed_is_not_started(world, api, shop, meddle, cause):
    run = shop.launch()
    meddle(world.azure, shop)
    world.work()

    operation = api.one("operations")
    assert operation["state"] == "failed"
    assert cause in operation["error"]
    assert api.get(f"runs/{run['id']}/")["state"] == "NotStarted"
    assert world.writes("/start") == []


def test_someone_elses_run_of_the_same_name_is_neither_overwritten_nor_started(world, api, shop):
    shop.launch()
    world.azure.add_run(shop.arm_id, "spring", "1.35.6")
    world.azure.clear_requests()
    world.work()
    world.sync()

    assert api.one("operations")["state"] == "failed"
    assert world.writes() == []
    theirs = api.one("runs")
    assert (theirs["kubernetes_version"], theirs["requested_by"]) == ("1.35.6", "")


def test_azures_refusal_is_shown_and_frees_the_name(world, azure, api, shop):
    azure.fail("PUT", "/updateRuns/", status=400, code="InvalidParameter")
    run = shop.launch()
    world.work()

    detail = api.get(f"runs/{run['id']}/")
    assert detail["state"] == "NotCreated"
    assert "InvalidParameter" in detail["operations"][0]["error"]

    again = shop.launch()
    world.work()
    assert api.get(f"runs/{again['id']}/")["state"] == "Running"
