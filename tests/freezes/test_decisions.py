"""A freeze follows its clusters, and loses nobody's decision."""

import pytest

from tests.freezes.estate import announced, freeze

FROZEN = "The freeze “Close”"


def advance(world, minutes=0):
    world.clock.shift(minutes * 60)
    world.work(12, step=2)


@pytest.fixture
def approvers(world, api, shop):
    api.post("policies/", 201, name="Production", scope=shop.arm_id, stage="prod")
    return [world.api("approver", name=name) for name in ("bo", "cy")]


def move_to_other_fleet(world, api, member_name):
    """Returns the other fleet's resource ID and its ID in the API."""
    arm_id = world.azure.add_fleet("other")
    member = api.one("members", name=member_name)
    api.delete(f"members/{member['id']}/")
    world.sync()
    advance(world)
    fleet_id = api.one("fleets", name="other")["id"]
    api.post("members/", fleet=fleet_id, cluster=api.one("clusters", name=member_name)["id"])
    advance(world)
    return arm_id, fleet_id


@pytest.mark.parametrize("reuse", ["no", "fleetweb", "azure"])
def test_freeze_covers_cluster_that_left_fleet(world, azure, api, shop, reuse):
    spare = azure.add_cluster("spare")
    freeze(api, scope=shop.arm_id)
    _, fleet_id = move_to_other_fleet(world, api, "prod-1")
    if reuse == "fleetweb":  # The member's row is overwritten when its name is used again.
        cluster_id = api.one("clusters", name="spare")["id"]
        api.post("members/", fleet=shop.id, cluster=cluster_id, name="prod-1")
    elif reuse == "azure":
        azure.add_member(shop.arm_id, spare, name="prod-1")
    world.sync()
    fields = shop.fields | {"fleet": fleet_id, "strategy": None, "name": "escape", "start": True}

    assert FROZEN in api.refusal("runs/", **fields)
    advance(world, minutes=121)
    api.post("runs/", **fields)


def test_freeze_ignores_cluster_that_left_before_it(world, api, shop):
    _, fleet_id = move_to_other_fleet(world, api, "prod-1")
    freeze(api, scope=shop.arm_id)
    shop.launch(fleet=fleet_id, strategy=None)
    advance(world)

    assert api.one("runs")["state"] == "Running"


def test_outside_start_for_moved_cluster_is_a_breach(world, azure, api, shop):
    freeze(api, scope=shop.arm_id)
    arm_id, fleet_id = move_to_other_fleet(world, api, "prod-1")
    shop.launch(fleet=fleet_id, strategy=None, start=False)
    advance(world)
    azure.start(f"{arm_id}/updateRuns/spring")
    advance(world)
    world.sync()
    advance(world)

    assert (len(announced("freeze_breach")), len(world.writes("/stop"))) == (1, 1)


def test_run_page_announces_resume_and_can_keep_it_stopped(world, api, pages, shop):
    run_url = f"runs/{shop.launch()['id']}/"
    advance(world)
    assert "not waiting to resume" in api.refusal(f"{run_url}keep-stopped/")
    freeze_url = freeze(api, lasts=30)
    advance(world)
    advance(world, minutes=11)
    assert f"freezes/{api.get(run_url)['resumes_after_freeze']}/" == freeze_url
    assert "This run will resume by itself" in pages.text(f"/{run_url}")

    assert pages.post(f"/{run_url}keep-stopped/", {"comment": "Not now"}).status_code == 302
    advance(world)
    assert "This run will resume by itself" not in pages.text(f"/{run_url}")
    advance(world, minutes=30)

    assert (api.get(run_url)["state"], len(world.writes("/start"))) == ("Stopped", 1)
    [hold] = api.get(f"{freeze_url}holds/")["results"]
    assert hold["left_because"] == "pat chose to keep it stopped. Not now"


def test_gate_keeps_votes_through_freeze(world, api, shop, approvers):
    _, gate = shop.at_gate()
    approve_url = f"gates/{gate['id']}/approve/"
    approvers[0].post(approve_url)
    freeze(api, lasts=30)
    advance(world)
    advance(world, minutes=1)
    assert (api.one("runs")["state"], api.one("approvals")["state"]) == ("Stopped", "suspended")

    advance(world, minutes=30)
    advance(world)
    assert api.one("gates")["approval"]["count"] == "1 of 2"
    assert ["It stands at 1 of 2" in text for text in announced("gate_waiting")].count(True) == 1
    approvers[1].post(approve_url)
    advance(world)
    assert api.one("gates")["state"] == "Completed"


def test_gate_approved_just_before_freeze_opens_after_it(world, api, shop, approvers):
    _, gate = shop.at_gate()
    for approver in approvers:
        approver.post(f"gates/{gate['id']}/approve/")
    freeze(api, lasts=30)
    advance(world)
    advance(world, minutes=10)
    assert world.writes(method="PATCH") == []

    advance(world, minutes=21)
    advance(world, minutes=1)
    assert (api.one("gates")["state"], api.one("gates")["decided_by"]) == ("Completed", "bo, cy")


@pytest.mark.parametrize("ends_early", [False, True])
def test_request_approved_during_freeze_waits_for_its_end(world, api, shop, approvers, ends_early):
    shop.launch(strategy=None)
    advance(world)
    freeze_url = freeze(api, lasts=30)
    for approver in approvers:
        approver.post(f"approvals/{api.one('approvals')['id']}/approve/")
    advance(world)
    launch = api.one("operations", kind="run.launch")
    assert (launch["state"], launch["waiting_for"]) == ("pending", "freeze")
    assert world.writes("/start") == []

    if ends_early:
        api.post(f"{freeze_url}end/", 200, comment="Over")
    advance(world, minutes=0 if ends_early else 30)
    assert len(world.writes("/start")) == 1
