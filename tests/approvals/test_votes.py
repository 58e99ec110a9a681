import pytest

from apps.accounts.models import Grant, User
from tests.world import Api


def approve_url(gate):
    return f"gates/{gate['id']}/approve/"


def test_a_gate_opens_at_the_quorum_and_not_before(world, api, pages, shop, policy, board):
    policy(instructions="Look at the error rate first.")
    _, gate = shop.at_gate()

    assert board.bo.post(approve_url(gate))["approval"]["count"] == "1 of 2"
    world.work()
    assert world.writes(method="PATCH") == []
    card = pages.text("/approvals/")
    assert "1 of 2" in card
    assert "Look at the error rate first." in card
    assert "2 earlier members seen at the target" in card

    board.cy.post(approve_url(gate))
    world.work()
    gate = api.one("gates")
    assert (gate["state"], gate["decided_by"], gate["approved_outside"]) == (
        "Completed",
        "bo, cy",
        False,
    )


def test_one_person_with_two_tokens_is_one_vote(shop, policy, board):
    policy()
    _, gate = shop.at_gate()
    board.bo.post(approve_url(gate))

    assert "You have approved this" in Api(board.bo.user).refusal(approve_url(gate))


def test_a_service_account_does_not_count_as_a_second_person(world, shop, policy):
    policy()
    _, gate = shop.at_gate()
    robot = world.api("approver")
    User.objects.filter(pk=robot.user.pk).update(is_service=True)

    assert "not from service accounts" in robot.refusal(approve_url(gate))


@pytest.mark.parametrize("allowed", [False, True])
def test_whoever_launched_approves_only_if_the_policy_says_so(api, shop, policy, allowed):
    policy(requester_may_approve=allowed)
    _, gate = shop.at_gate()

    api.post(approve_url(gate), 202 if allowed else 409)


def test_only_the_named_people_count_and_a_disabled_button_says_why(
    world, pages, shop, policy, board
):
    policy(approvals=1, approvers=["bo"])
    _, gate = shop.at_gate()

    assert "takes approvals from bo" in board.cy.refusal(approve_url(gate))
    assert "takes approvals from bo" in pages.text("/approvals/").partition("<button disabled")[2]
    assert board.bo.post(approve_url(gate))["decision"] == "approved"


def test_a_ticket_is_given_once(shop, policy, board):
    policy(needs_ticket=True)
    _, gate = shop.at_gate()

    assert "ticket" in board.bo.refusal(approve_url(gate), 400)
    board.bo.post(approve_url(gate), ticket="CHG-1042")
    assert board.cy.post(approve_url(gate))["approval"]["ticket"] == "CHG-1042"


def lapse(world, run, board):
    world.wait(hours=3)


def lose_the_role(world, run, board):
    Grant.objects.filter(user=board.bo.user).update(role="viewer")


def change_the_plan(world, run, board):
    world.azure.skip(run["resource_id"], "prod-2")
    world.work()


@pytest.mark.parametrize("void", [lapse, lose_the_role, change_the_plan])
def test_a_vote_stops_counting(world, shop, policy, board, void):
    policy(vote_hours=2)
    run, gate = shop.at_gate()
    board.bo.post(approve_url(gate))
    void(world, run, board)

    gate = board.cy.post(approve_url(gate))

    assert (gate["approval"]["count"], gate["decision"]) == ("1 of 2", "")


def test_an_approval_is_not_sent_if_the_plan_changes_on_its_way(world, api, shop, policy, board):
    policy()
    run, gate = shop.at_gate()
    board.bo.post(approve_url(gate))
    board.cy.post(approve_url(gate))
    world.azure.skip(run["resource_id"], "prod-2")
    world.work(40, step=4)

    assert world.writes(method="PATCH") == []
    assert "no longer holds" in api.one("operations", kind="gate.approve")["error"]
    assert api.one("gates")["approval"]["count"] == "0 of 2"


def test_a_policy_made_after_the_gate_opened_applies(shop, policy, board):
    _, gate = shop.at_gate()
    policy()

    assert board.bo.post(approve_url(gate))["decision"] == ""


def test_an_override_needs_an_admin_and_a_reason(world, api, pages, shop, policy):
    policy()
    _, gate = shop.at_gate()
    url = f"gates/{gate['id']}/override/"

    world.api("operator").post(url, 403, comment="Hurry")
    api.post(url, 400)
    api.post(url, comment="CVE-2027-1 is being exploited")
    world.work()

    assert api.one("gates")["state"] == "Completed"
    assert api.one("audit", action="ballot.override")["reason"] == "CVE-2027-1 is being exploited"
    assert "Emergency override by ada" in pages.text("/approvals/")


def test_a_gate_approved_in_azure_is_recorded_and_flagged(world, azure, api, pages, shop, policy):
    policy()
    run, _ = shop.at_gate()
    azure.approve(shop.run_arm_id)
    world.work()

    assert api.one("gates")["approved_outside"]
    assert "directly in Azure" in api.one("audit", action="gate.approved_outside")["subject"]
    assert "Approved in Azure" in pages.text(f"/runs/{run['id']}/")


def test_only_an_admin_of_its_scope_changes_a_policy(world, api, shop, policy):
    url = f"policies/{policy()['id']}/"
    local = world.api("admin", scope=shop.arm_id)

    world.api("operator").patch(url, 403, approvals=1)
    local.patch(url, 403, scope="")
    assert local.patch(url, 200, approvals=3)["protected_clusters"] == 2
    assert api.one("audit", action="policy.edit")["before"]["approvals"] == 2


@pytest.mark.parametrize(
    "change",
    [
        {"approvals": 0},
        {"approvers": ["nobody"]},
        {"scope": "/subscriptions/x"},
        {"automatic": True},
    ],
    ids=str,
)
def test_a_policy_that_could_not_work_is_refused(api, shop, change):
    assert next(iter(change)) in api.refusal("policies/", 400, name="Odd", **change)
    assert api.all("policies") == []


def test_policies_are_managed_on_their_page(world, api, pages, shop):
    values = {
        "name": "Prod",
        "scope": shop.arm_id.lower(),
        "stage": "prod",
        "approvals": 2,
        "vote_hours": 8,
    }
    assert pages.post("/settings/policies/new/", values).status_code == 302
    assert "2 clusters" in pages.text("/settings/")

    url = f"/settings/policies/{api.one('policies')['id']}/"
    assert "prod-1" in pages.text(f"{url}reset/")
    assert pages.post(f"{url}delete/").status_code == 302
    assert api.all("policies") == []
