import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.mirror.store import observers
from apps.planning.windows import AUTO_UPGRADE
from apps.simulator.builder import weekly_window
from apps.simulator.colleague import COLLEAGUE
from tests.estates import STAGES, TARGET


def outside(api):
    return api.all("audit", via="azure")[::-1]


def actions(api):
    return [each["action"].removesuffix("_outside") for each in outside(api)]


def test_a_first_read_records_nothing_but_a_new_fleet(world, azure, api, shop):
    assert outside(api) == []

    fleet = azure.add_fleet("other")
    azure.add_member(fleet, "new-1")
    azure.add_run(fleet, start=True)
    world.sync()
    world.sync()
    assert actions(api) == ["fleet.created"]


def test_an_edit_names_its_author_and_the_fields(world, azure, api, shop):
    azure.edit(f"{shop.arm_id}/members/prod-1", group="canary")
    world.sync()
    world.sync()

    [entry] = outside(api)
    assert (entry["action"], entry["actor"]) == ("member.edited_outside", COLLEAGUE)
    assert entry["changes"] == [{"what": "group", "before": "prod", "after": "canary"}]


def test_a_deletion_is_not_blamed_on_the_last_editor(world, azure, api, shop):
    profile = azure.add_profile(shop.arm_id, "nightly")
    azure.edit(shop.strategy_arm_id, strategy={"stages": STAGES[:1]})
    world.sync()
    azure.delete(profile)
    world.sync()

    assert actions(api) == ["strategy.edited", "profile.created", "profile.deleted"]
    deletion = outside(api)[-1]
    assert (deletion["actor"], deletion["before"]["channel"]) == ("someone in Azure", "Stable")


def test_what_goes_with_a_fleet_is_not_listed_again(world, azure, api):
    fleet = azure.add_fleet("old")
    azure.add_strategy(fleet, "staged", STAGES)
    world.sync()
    azure.delete(fleet)
    world.sync()
    assert actions(api) == ["fleet.deleted"]


def test_a_colleagues_run_is_recorded_but_not_its_progress(world, azure, api, shop):
    run = azure.add_run(shop.arm_id, stages=STAGES)
    world.sync()
    azure.edit(run, strategy={"stages": STAGES[:2]})
    world.sync()
    for act in (azure.start, azure.stop, azure.delete):
        act(run)
        world.sync()
        world.clock.shift(660)
        world.sync()

    assert actions(api) == [
        "run.created",
        "run.edited",
        "run.started",
        "run.stopped",
        "run.deleted",
    ]


def test_our_own_writes_are_never_outside_ones(world, azure, api, shop):
    def do(method, path, **body):
        answer = api.call(method, path, body, 202)
        world.work(8, step=4)
        return answer

    member = api.one("members", name="prod-2")["id"]
    do("patch", f"members/{member}/", labels={"tier": "gold"})
    do("patch", f"fleets/{shop.id}/", tags={"owner": "ada"})
    profile = do("post", "auto-upgrade-profiles/", fleet=shop.id, name="auto", channel="NodeImage")
    do("post", f"auto-upgrade-profiles/{profile['id']}/generate/")
    do("delete", f"auto-upgrade-profiles/{profile['id']}/")
    azure.fail("POST", "/start", status=504, after=True)
    run, _ = shop.at_gate()
    do("post", f"runs/{run['id']}/stop/")
    do("delete", f"runs/{run['id']}/")
    do("delete", f"members/{member}/")
    world.wait(minutes=5)

    assert {each["state"] for each in api.all("operations")} == {"done"}
    assert api.one("clusters", name="canary-1")["kubernetes_version"] == TARGET
    assert outside(api) == []


def test_a_start_that_waits_for_approval_does_not_explain_a_colleagues(world, azure, api, shop):
    api.post("policies/", 201, name="Production", scope=shop.arm_id, approve_start=True)
    shop.launch()
    world.work(8)
    azure.start(shop.run_arm_id)
    world.sync()
    assert actions(api) == ["run.started"]


def test_a_cluster_upgraded_by_hand_behind_a_closed_gate(world, azure, api, shop):
    shop.at_gate()
    azure.change_cluster(shop.clusters["prod-1"], version=TARGET)
    world.sync()

    [entry] = outside(api)
    assert "prod-1" in entry["subject"]
    assert entry["changes"] == [{"what": "kubernetes_version", "before": "1.35.4", "after": TARGET}]


def test_a_colleagues_window_is_recorded_and_ours_is_not(world, azure, api):
    cluster = azure.add_cluster("web", window=weekly_window())
    world.sync()
    api.delete(f"clusters/{api.one('clusters')['id']}/windows/{AUTO_UPGRADE}/")
    world.work()
    path = f"{cluster}/maintenanceConfigurations/{AUTO_UPGRADE}"
    azure.call("PUT", path, {"properties": weekly_window()})
    world.wait(hours=7)
    assert actions(api) == ["window.created"]


def test_an_unchanged_sync_does_no_work_for_the_log(world, shop, monkeypatch):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            world.sync()
        # The clock mark is written on a timer, not by each sync.
        return sum("sync_clockmark" not in query["sql"] for query in captured)

    world.sync()
    watching = queries()
    for key in list(observers):
        monkeypatch.delitem(observers, key)
    assert watching == queries()


@pytest.mark.parametrize("final_state", ["Succeeded", "Failed"])
def test_outside_upgrade_is_recorded_once_when_it_ends(world, azure, api, shop, final_state):
    azure.change_cluster(shop.clusters["prod-1"], version="1.36.3", state="Upgrading")
    world.sync()
    assert actions(api) == []

    # The second Upgrading state is a node image upgrade, which changes no version.
    for state in (final_state, "Updating", "Succeeded", "Upgrading", "Succeeded"):
        azure.change_cluster(shop.clusters["prod-1"], state=state)
        world.sync()
        assert actions(api) == ["cluster.upgraded"]
