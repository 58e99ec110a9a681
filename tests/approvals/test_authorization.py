"""Authorization decides from a write's effect, when it is requested and before each send."""

import pytest

from apps.accounts.models import Grant
from apps.operations.registry import OperationKind
from tests.campaigns.support import Campaign, add_fleet
from tests.estates import GATE, STAGES
from tests.freezes.estate import announced

GATE_AFTER = [STAGES[0], STAGES[1] | {"afterGates": [GATE]}, STAGES[2] | {"beforeGates": []}]
SKIP_STAGING = {"targets": [{"type": "Stage", "name": "staging"}]}


def get_member_state(world, shop, name):
    return world.azure.member_states(shop.run_arm_id)[name]


@pytest.fixture
def failing_check(api, service):
    service.status = 503
    return api.post("checks/", 201, name="Shop", kind="http", url=service.url)["id"]


def test_operation_kind_requires_affected_clusters():
    with pytest.raises(TypeError, match="get_affected_clusters"):
        OperationKind(name="run.new", steps=())


def test_held_skip_still_needs_approval_after_run_stops(world, api, shop, policy, board):
    policy()
    run, gate = shop.at_gate(strategy=None, stages=GATE_AFTER)
    api.post(f"runs/{run['id']}/skip/", **SKIP_STAGING)
    world.work()
    board.bo.post(f"gates/{gate['id']}/reject/", comment="Errors")
    world.work(8)
    board.bo.post(f"gates/{gate['id']}/reopen/", 200, comment="Fixed")
    world.wait(minutes=6)
    api.post(f"runs/{run['id']}/start/")
    world.wait(minutes=6)
    world.wait(hours=1)

    assert "0 of 2" in api.one("operations", kind="run.skip")["error"]
    assert (world.writes("/skip"), get_member_state(world, shop, "prod-1")) == ([], "NotStarted")
    assert api.one("gates")["approval"]["count"] == "0 of 2"


def test_skipping_gate_voids_votes_on_restart(world, azure, api, shop, policy, board):
    policy(approve_start=True)
    run = shop.launch(strategy=None, stages=GATE_AFTER)
    world.work(8)
    board.approve()
    world.wait(minutes=25)
    api.post(f"runs/{run['id']}/stop/")
    world.work(8)
    api.post(f"runs/{run['id']}/start/")
    world.work(8)
    request_url = f"approvals/{api.one('approvals', kind='operation', state='open')['id']}/"
    board.bo.post(f"{request_url}approve/")
    azure.skip(shop.run_arm_id, "staging", kind="Stage")
    world.wait(minutes=6)

    assert api.get(request_url)["count"] == "0 of 2"
    assert any("Approval needed again" in text for text in announced("approval_waiting"))


def test_skip_that_removes_gate_needs_health_checks(
    world, api, pages, shop, policy, board, service, failing_check
):
    policy(checks=[failing_check])
    run, _ = shop.at_gate(strategy=None, stages=GATE_AFTER)
    api.post(f"runs/{run['id']}/skip/", **SKIP_STAGING, comment="The check is flaky")
    world.work(8)
    request = api.one("approvals", kind="operation")

    assert [(check["name"], check["verdict"]) for check in request["checks"]] == [("Shop", "fail")]
    assert "has not passed" in board.bo.refusal(f"approvals/{request['id']}/approve/")
    inbox = pages.text("/approvals/")
    assert "The check is flaky" in inbox
    assert "It answered 503" in inbox

    service.status = 200
    world.wait(seconds=31)
    board.approve(request)
    assert len(world.writes("/skip")) == 1


def test_ungated_start_needs_health_checks_or_override(world, api, shop, policy, failing_check):
    policy(checks=[failing_check], needs_verified=True)
    shop.launch(strategy=None)
    world.work(8)
    request = api.one("approvals")

    assert {check["name"]: check["verdict"] for check in request["checks"]} == {
        "Earlier stages are verified": "inconclusive",
        "Shop": "fail",
    }
    assert world.writes("/start") == []
    api.post(f"approvals/{request['id']}/override/", comment="CVE")
    world.work(8)
    assert len(world.writes("/start")) == 1


def test_check_that_fails_after_votes_holds_start(
    world, api, shop, policy, board, service, failing_check
):
    policy(checks=[failing_check])
    service.status = 200
    shop.launch(strategy=None)
    world.work(8)
    request_id = api.one("approvals")["id"]
    for approver in (board.bo, board.cy):
        approver.post(f"approvals/{request_id}/approve/")
    service.status = 503
    world.wait(minutes=10)
    world.work(8)
    assert world.writes("/start") == []

    service.status = 200
    world.wait(seconds=31)
    world.work(8)
    assert len(world.writes("/start")) == 1


def test_gated_start_leaves_health_checks_to_gate(world, api, shop, policy, board, failing_check):
    policy(checks=[failing_check], approve_start=True)
    shop.launch()
    world.work(8)

    assert api.one("approvals")["checks"] == []
    board.approve()
    assert len(world.writes("/start")) == 1


def test_canaries_need_no_verified_earlier_stage(world, api, shop, policy, board):
    policy(stage="", approve_start=True, needs_verified=True, needs_no_blocker=True)
    shop.launch()
    world.work(12)

    assert [check["name"] for check in api.one("approvals")["checks"]] == ["No new blocker"]
    board.approve()
    assert len(world.writes("/start")) == 1


def test_approved_campaign_step_waits_for_health_checks(world, api, board, service, failing_check):
    part, ids = add_fleet(world, api, a="1.36.1")
    fields = {"scope": ids["fleet"], "approve_start": True, "checks": [failing_check]}
    api.post("policies/", 201, name="Board", **fields)
    campaign = Campaign(world, api, part)
    campaign.do("start")
    board.approve()
    world.work(24, step=4)
    assert (
        "Waiting for the health check “Shop”" in api.one("operations", kind="run.launch")["error"]
    )
    assert any("Health check failed" in text for text in announced("approval_waiting"))
    assert world.writes("/start") == []

    service.status = 200
    campaign.until("completed")


def test_scheduled_gate_needs_policy_of_later_clusters(world, api, shop, policy, board):
    policy()
    configuration = {"startDay": "Friday", "startTime": "09:00", "utcOffset": "+00:00"}
    scheduled = {"type": "ScheduledStart", "scheduledStartConfiguration": configuration}
    _, gate = shop.at_gate(
        strategy=None, stages=[STAGES[0], STAGES[1] | {"beforeGates": [scheduled]}, STAGES[2]]
    )

    assert board.bo.post(f"gates/{gate['id']}/approve/")["approval"]["count"] == "1 of 2"


@pytest.mark.parametrize("change", ["deactivate", "demote", "none"])
def test_launch_needs_current_role_of_requester(world, api, shop, policy, board, change):
    policy()
    olive = world.api("operator", name="olive")
    shop.launch(by=olive, strategy=None)
    world.work(8)
    for approver in (board.bo, board.cy):
        approver.post(f"approvals/{api.one('approvals')['id']}/approve/")
    if change == "deactivate":
        api.patch(f"users/{olive.user.pk}/", 200, is_active=False)
    elif change == "demote":
        Grant.objects.filter(user=olive.user).update(role="approver")
    world.work(8)

    assert len(world.writes("/start")) == (change == "none")
    error = api.one("operations", kind="run.launch")["error"]
    assert ("olive no longer has the operator role" in error) == (change != "none")


def test_stop_is_sent_after_requester_is_deactivated(world, api, shop):
    olive = world.api("operator", name="olive")
    run = shop.launch()
    world.work(8)
    olive.post(f"runs/{run['id']}/stop/")
    api.patch(f"users/{olive.user.pk}/", 200, is_active=False)
    world.work()

    assert len(world.writes("/stop")) == 1


def test_campaign_author_cannot_approve_its_gates(world, api, board):
    stages = [STAGES[0], STAGES[2]]
    part, ids = add_fleet(world, api, stages=stages, a="1.36.1", b="1.36.1")
    api.post("policies/", 201, name="Board", scope=ids["fleet"], stage="prod")
    campaign = Campaign(world, api, part)
    world.api("operator", name="olive").post(f"{campaign.url}start/")
    campaign.until(lambda: api.all("gates"))
    approve_url = f"gates/{api.one('gates')['id']}/approve/"

    assert "You asked for this" in api.refusal(approve_url)
    assert board.bo.post(approve_url)["approval"]["count"] == "1 of 2"


@pytest.mark.parametrize("is_demoted", [False, True])
def test_override_needs_current_admin_role(world, api, shop, policy, is_demoted):
    policy()
    shop.launch(strategy=None)
    world.work(8)
    admin = world.api("admin", name="al")
    admin.post(f"approvals/{api.one('approvals')['id']}/override/", comment="CVE")
    if is_demoted:
        Grant.objects.filter(user=admin.user).update(role="operator")
    world.work(8)

    assert len(world.writes("/start")) == (not is_demoted)
    assert api.one("approvals")["state"] == ("open" if is_demoted else "approved")


def test_restart_is_refused_while_skip_of_blocked_member_is_held(world, azure, api, shop, policy):
    policy()
    run = shop.launch(strategy=None, stages=GATE_AFTER)
    world.work(8)
    api.post(f"runs/{run['id']}/stop/")
    world.work()
    azure.change_cluster(shop.clusters["staging-1"], stopped=True)
    world.wait(minutes=11)
    api.post(f"runs/{run['id']}/start/", exclude_blocked=True)
    azure.change_cluster(shop.clusters["staging-1"], stopped=False)
    world.work(12)

    assert api.one("operations", kind="run.skip")["waiting_for"] == "approval"
    assert "it also holds staging-1" in api.one("operations", kind="run.start")["error"]
    assert len(world.writes("/start")) == 1
