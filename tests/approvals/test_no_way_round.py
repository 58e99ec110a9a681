"""Each route by which a protected cluster could be upgraded without its two approvals."""

import pytest

from apps.gateway import azure as gateway
from tests.estates import GATE, STAGES

UNGATED = [{"name": "all", "groups": [{"name": "canary"}, {"name": "prod"}]}]
GATE_AFTER = [STAGES[0], STAGES[1] | {"afterGates": [GATE]}, STAGES[2] | {"beforeGates": []}]
WINDOW = {
    "frequency": "weekly",
    "day_of_week": "Monday",
    "start_time": "09:00",
    "duration_hours": 4,
}


@pytest.fixture(autouse=True)
def protected(policy, board):
    return policy()


def held(world, api, kind):
    """The operation waits for two approvals, however long we give it."""
    world.work(8)
    world.wait(minutes=6)
    operation = api.all("operations", kind=kind)[0]
    assert (operation["state"], operation["held"]) == ("pending", True), operation
    assert "0 of 2" in operation["error"]
    return operation


def test_a_run_with_the_gate_in_place_starts_without_ado(world, api, shop):
    shop.launch()
    world.work(8)

    assert (api.one("runs")["state"], api.all("approvals")) == ("Running", [])


@pytest.mark.parametrize(
    "stages",
    [
        None,
        UNGATED,
        [{"name": "prod", "groups": [{"name": "prod"}], "afterGates": [GATE]}],
        [
            {"name": "a", "groups": [{"name": "canary"}], "beforeGates": [GATE]},
            UNGATED[0] | {"groups": [{"name": "prod"}]},
        ],
    ],
    ids=["no strategy", "no gate", "the gate comes after", "the gate is before another stage"],
)
def test_choosing_another_strategy_or_none(world, api, shop, board, stages):
    shop.launch(strategy=None, stages=stages)
    assert "prod-1, prod-2" in held(world, api, "run.launch")["error"]
    assert world.writes("/start") == []

    board.approve()
    assert len(world.writes("/start")) == 1


def test_renaming_the_stage_keeps_its_gate_under_the_policy(world, shop, board):
    _, gate = shop.at_gate(strategy=None, stages=[*STAGES[:2], STAGES[2] | {"name": "harmless"}])

    assert board.bo.post(f"gates/{gate['id']}/approve/")["approval"]["count"] == "1 of 2"


def test_editing_the_strategy(world, api, shop):
    api.patch(f"strategies/{shop.fields['strategy']}/", stages=UNGATED)
    world.work()
    shop.launch()

    held(world, api, "run.launch")


@pytest.fixture
def saved(world, shop):
    run = shop.launch(start=False)
    world.work()
    return f"runs/{run['id']}/"


def test_editing_the_gate_out_of_the_run(world, api, board, saved):
    api.patch(saved, stages=[*STAGES[:2], STAGES[2] | {"beforeGates": []}])
    held(world, api, "run.edit")
    board.approve()
    api.post(f"{saved}start/")

    held(world, api, "run.start")


@pytest.mark.parametrize(
    "stages",
    [
        [STAGES[0], STAGES[1] | {"afterStageWaitInSeconds": 599}, STAGES[2]],
        [STAGES[0], STAGES[2]],
        [STAGES[0], STAGES[2], STAGES[1]],
    ],
    ids=["shorter", "gone with its stage", "after the protected stage"],
)
def test_editing_a_wait_out_of_the_run(world, api, board, saved, stages):
    api.patch(saved, stages=stages)
    held(world, api, "run.edit")
    assert len(world.writes(method="PUT")) == 1

    board.approve()
    assert api.one("operations", kind="run.edit")["state"] == "done"


def test_a_longer_wait_needs_nobody(world, api, saved):
    api.patch(saved, stages=[STAGES[0], STAGES[1] | {"afterStageWaitInSeconds": 601}, STAGES[2]])
    world.work()

    assert api.one("operations", kind="run.edit")["state"] == "done"


def test_skipping_a_wait_before_the_start(world, api, saved):
    api.post(f"{saved}skip/", targets=[{"type": "AfterStageWait", "name": "staging"}])

    held(world, api, "run.skip")


def test_stopping_in_a_wait_and_skipping_its_stage(world, api, saved):
    api.post(f"{saved}start/")
    world.work()
    world.wait(minutes=22)
    api.post(f"{saved}stop/")
    world.work()
    api.post(f"{saved}skip/", targets=[{"type": "Stage", "name": "staging"}])

    held(world, api, "run.skip")


def test_a_gate_after_a_stage_that_has_nothing_left_to_do(world, api, shop):
    shop.launch(name="first", strategy=None, stages=[STAGES[1]])
    world.work()
    world.wait(minutes=21)
    shop.launch(strategy=None, stages=GATE_AFTER)

    assert "prod-1, prod-2" in held(world, api, "run.launch")["error"]


def test_a_skip_that_an_approved_start_overtakes(world, api, shop, board, protected, monkeypatch):
    api.patch(f"policies/{protected['id']}/", 200, approve_start=True)
    run = shop.launch(strategy=None, stages=GATE_AFTER)
    world.work(8)
    for each in (board.bo, board.cy):
        each.post(f"approvals/{api.one('approvals')['id']}/approve/")
    api.post(f"runs/{run['id']}/skip/", targets=[{"type": "Stage", "name": "staging"}])
    send = gateway.send

    def another_worker_goes_first(write):
        world.drain()
        return send(write)

    monkeypatch.setattr(gateway, "send", another_worker_goes_first)
    world.beat()
    world.queue.reverse()
    world.drain()

    assert (len(world.writes("/start")), world.writes("/skip")) == (1, [])


def test_regrouping_a_member(world, api, shop):
    api.patch(f"members/{api.one('members', name='prod-1')['id']}/", group="canary")
    world.work()
    shop.launch()

    assert "before prod-1." in held(world, api, "run.launch")["error"]


def test_moving_the_cluster_to_another_fleet(world, azure, api, shop):
    api.delete(f"members/{api.one('members', name='prod-1')['id']}/")
    world.work(8)
    azure.add_member(azure.add_fleet("other"), shop.clusters["prod-1"])
    world.sync()
    shop.launch(fleet=api.one("fleets", name="other")["id"], strategy=None)

    held(world, api, "run.launch")


@pytest.fixture
def gate_after_staging(world, shop):
    run = shop.launch(strategy=None, stages=GATE_AFTER)
    world.work(8)
    assert len(world.writes("/start")) == 1
    return f"runs/{run['id']}/"


@pytest.mark.parametrize(
    "target",
    [
        ("Stage", "staging"),
        ("Group", "staging"),
        ("Member", "staging-1"),
        ("AfterStageWait", "staging"),
    ],
    ids=str,
)
def test_skipping(world, api, gate_after_staging, target):
    api.post(f"{gate_after_staging}skip/", targets=[{"type": target[0], "name": target[1]}])

    held(world, api, "run.skip")
    assert world.writes("/skip") == []


def test_skipping_a_protected_member_needs_nobody(world, api, gate_after_staging):
    api.post(f"{gate_after_staging}skip/", targets=[{"type": "Member", "name": "prod-1"}])
    world.work()

    assert len(world.writes("/skip")) == 1


def test_skipping_a_wait_while_the_run_is_stopped(world, api, gate_after_staging):
    api.post(f"{gate_after_staging}stop/")
    world.work()
    world.wait(minutes=11)
    api.post(f"{gate_after_staging}skip/", targets=[{"type": "AfterStageWait", "name": "staging"}])

    held(world, api, "run.skip")
    assert world.writes("/skip") == []


def test_stopping_skipping_and_restarting(world, api, gate_after_staging):
    api.post(f"{gate_after_staging}stop/")
    world.work()
    world.wait(minutes=11)
    api.post(f"{gate_after_staging}skip/", targets=[{"type": "Stage", "name": "staging"}])
    api.post(f"{gate_after_staging}start/")

    held(world, api, "run.skip")
    world.wait(hours=1)
    assert (world.writes("/skip"), api.one("gates")["state"]) == ([], "Pending")


@pytest.mark.parametrize("approved_here", [False, True])
def test_restarting_past_a_gate(world, azure, api, shop, board, approved_here):
    azure.change_cluster(shop.clusters["prod-1"], drain_failure=True)
    run, _ = shop.at_gate()
    board.approve() if approved_here else azure.approve(shop.run_arm_id)
    world.wait(hours=2)
    world.work()
    api.post(f"runs/{run['id']}/start/")

    if approved_here:
        world.work(8)
        assert api.one("runs")["state"] == "Running"
    else:
        held(world, api, "run.start")


def test_generating_a_run_from_a_profile(world, api, shop):
    profile = api.post(
        "auto-upgrade-profiles/", fleet=shop.id, name="p", channel="Stable", disabled=True
    )
    world.work()
    api.post(f"auto-upgrade-profiles/{profile['id']}/generate/")
    world.work()
    api.post(f"runs/{api.one('runs')['id']}/start/")

    held(world, api, "run.start")


def test_creating_or_enabling_a_profile(world, api, shop):
    api.post("auto-upgrade-profiles/", fleet=shop.id, name="on", channel="Stable")
    held(world, api, "profile.create")

    off = api.post(
        "auto-upgrade-profiles/", fleet=shop.id, name="off", channel="Stable", disabled=True
    )
    world.work()
    api.patch(f"auto-upgrade-profiles/{off['id']}/", disabled=False)
    held(world, api, "profile.edit")


def test_rearranging_what_an_enabled_profile_runs(world, api, shop):
    strategy = shop.fields["strategy"]
    api.post("auto-upgrade-profiles/", fleet=shop.id, name="p", channel="Stable", strategy=strategy)
    world.work()
    assert api.one("operations")["state"] == "done"

    api.patch(f"members/{api.one('members', name='prod-1')['id']}/", group="canary")
    api.patch(f"strategies/{strategy}/", stages=UNGATED)
    held(world, api, "member.edit")
    held(world, api, "strategy.edit")
    assert all(each["changes"] for each in api.all("approvals"))


@pytest.mark.parametrize("leaving", [False, True])
def test_emptying_the_stage_that_holds_an_enabled_profiles_gate(world, api, shop, leaving):
    strategy = shop.fields["strategy"]
    api.patch(f"strategies/{strategy}/", stages=GATE_AFTER)
    world.work()
    api.post("auto-upgrade-profiles/", fleet=shop.id, name="p", channel="Stable", strategy=strategy)
    world.work()

    for name in ("staging-1", "canary-1"):
        url = f"members/{api.one('members', name=name)['id']}/"
        api.delete(url) if leaving else api.patch(url, group="other")
    world.work(8)

    assert "staging-1" in api.one("operations", state="pending")["summary"]
    assert api.one("approvals")["count"] == "0 of 2"


def test_changing_a_protected_clusters_window(world, api, pages, shop, board):
    for name in ("canary-1", "prod-1"):
        cluster = api.one("clusters", name=name)["id"]
        api.put(f"clusters/{cluster}/windows/aksManagedAutoUpgradeSchedule/", **WINDOW)
    held(world, api, "window.set")
    assert len(world.writes(method="PUT")) == 1
    assert "Every week on Monday" in pages.text("/approvals/")

    board.approve()
    assert len(world.writes(method="PUT")) == 2


def test_a_policy_can_ask_before_every_start_and_a_rejection_ends_it(
    world, api, shop, board, protected
):
    api.patch(f"policies/{protected['id']}/", 200, approve_start=True)
    shop.launch()
    held(world, api, "run.launch")
    url = f"approvals/{api.one('approvals')['id']}/"

    assert "You asked for this" in api.refusal(f"{url}approve/")
    board.bo.post(f"{url}reject/", comment="Not this week")
    world.work()

    assert api.one("operations")["error"] == "Rejected by bo. Not this week"
    assert world.writes("/start") == []


def test_changing_a_run_that_waits_for_its_start_voids_the_votes(world, api, shop, board):
    run = shop.launch(strategy=None)
    held(world, api, "run.launch")
    url = f"approvals/{api.one('approvals')['id']}/approve/"
    board.bo.post(url)
    api.post(f"runs/{run['id']}/skip/", targets=[{"type": "Member", "name": "canary-1"}])
    world.work()
    board.cy.post(url)
    world.work(8)

    assert world.writes("/start") == []
    assert api.one("approvals")["state"] == "open"


def test_a_nexus_upgrade(world, azure, api, shop, policy, board):
    nexus = azure.add_nexus_cluster("edge")
    world.sync()
    policy(name="Edge", scope=nexus.partition("/resourceGroups")[0], stage="", approve_start=True)
    api.post(
        f"clusters/{api.one('clusters', kind='nexus')['id']}/upgrade/",
        kubernetes_version="v1.33.7-1",
    )
    held(world, api, "nexus.upgrade")

    board.approve()
    assert len(world.writes(method="PATCH")) == 1


def test_a_stop_is_never_held(world, api, shop):
    run = shop.launch(strategy=None)
    held(world, api, "run.launch")
    api.post(f"runs/{run['id']}/stop/")
    world.work(35, step=5)

    assert {each["kind"]: each["state"] for each in api.all("operations")} == {
        "run.launch": "failed",
        "run.stop": "done",
    }
    assert api.one("approvals")["state"] == "withdrawn"
