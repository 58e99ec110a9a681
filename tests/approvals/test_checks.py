import json

import pytest
from django.db import connection

from tests.freezes.estate import announced


def verdicts(api):
    return {each["name"]: each["verdict"] for each in api.one("gates")["approval"]["checks"]}


def series(*values):
    samples = [[at, str(value)] for at, value in enumerate(values)]
    return json.dumps(
        {"status": "success", "data": {"result": [{"values": samples}] if values else []}}
    )


@pytest.mark.parametrize(
    ("status", "verdict"), [(503, "fail"), (401, "inconclusive"), (302, "inconclusive")]
)
def test_only_a_passing_probe_opens_the_way(
    world, api, shop, policy, board, service, status, verdict
):
    check = api.post(
        "checks/", 201, name="Shop", kind="http", url=service.url, authorization="Bearer s3"
    )
    policy(approvals=1, checks=[check["id"]])
    service.status = status
    _, gate = shop.at_gate()
    assert verdicts(api) == {"Shop": verdict}
    assert "has not passed" in board.bo.refusal(f"gates/{gate['id']}/approve/")

    service.status = 200
    world.wait(seconds=31)

    assert board.bo.post(f"gates/{gate['id']}/approve/")["decision"] == "approved"
    assert service.requests[0].headers["Authorization"] == "Bearer s3"


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        (series(*[0.01] * 21), "pass"),
        (series(*[0.01] * 20, 0.2), "fail"),
        (series(0.01, 0.01), "inconclusive"),
        (series(*["NaN"] * 21), "inconclusive"),
        (series(), "inconclusive"),
        ("<html>", "inconclusive"),
    ],
    ids=["low", "one spike", "gaps", "NaN", "no data", "not JSON"],
)
def test_a_query_is_judged_over_a_period_after_the_gate_opens(
    world, api, shop, policy, service, body, verdict
):
    fields = {"query": "errors", "threshold": 0.05, "period_minutes": 10}
    check = api.post("checks/", 201, name="Errors", kind="prometheus", url=service.url, **fields)
    policy(checks=[check["id"]])
    service.body = body
    shop.at_gate()
    assert (verdicts(api), service.requests) == ({"Errors": "inconclusive"}, [])

    world.wait(minutes=11)

    assert verdicts(api) == {"Errors": verdict}
    assert (service.requests[0].path, service.requests[0].args["query"]) == (
        "/api/v1/query_range",
        "errors",
    )


@pytest.mark.parametrize(
    ("cluster", "trouble", "state"),
    [
        ("canary-1", {}, "Completed"),
        ("canary-1", {"stuck_pools": {"system"}}, "Pending"),
        ("prod-1", {"stopped": True}, "Pending"),
    ],
    ids=["healthy", "left behind", "new blocker"],
)
def test_a_gate_opens_by_itself_only_when_every_check_passes(
    world, azure, api, shop, policy, cluster, trouble, state
):
    policy(needs_verified=True, needs_no_blocker=True, automatic=True)
    api.post("previews/evaluate/", **shop.fields)
    # The simulator decides which pools stay behind when an upgrade begins.
    azure.change_cluster(shop.clusters[cluster], stuck_pools=trouble.get("stuck_pools", set()))
    shop.launch()
    world.work(8)
    azure.change_cluster(shop.clusters[cluster], **trouble)
    world.wait(minutes=31)
    world.work(12)

    gate = api.one("gates")
    assert gate["state"] == state
    assert ("fail" in verdicts(api).values()) == (state == "Pending")
    assert gate["decided_by"] == ("health checks" if state == "Completed" else "")


def test_automatic_policy_needs_votes_after_three_failed_approvals(
    world, azure, api, shop, policy, board, service
):
    check_id = api.post("checks/", 201, name="Shop", kind="http", url=service.url)["id"]
    policy(checks=[check_id], automatic=True)
    azure.fail("PATCH", "/gates/", status=403, code="AuthorizationFailed", times=3)
    shop.at_gate()
    world.work(150, step=5)

    assert [row["state"] for row in api.all("operations", kind="gate.approve")] == ["failed"] * 3
    assert ["It stands at 0 of 2" in text for text in announced("gate_waiting")].count(True) == 1
    board.approve()
    assert api.one("gates")["state"] == "Completed"


def test_only_admins_set_probes_and_their_secrets_stay_hidden(world, api, pages):
    fields = {"name": "Shop", "kind": "http", "url": "https://shop.example/h?key=hunter2"}
    world.api("operator").post("checks/", 403, **fields)
    check = api.post("checks/", 201, **fields, authorization="Bearer hunter2")

    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM approvals_check")
        stored = cursor.fetchall()
    shown = check, api.all("audit"), pages.text(f"/settings/checks/{check['id']}/"), stored
    assert "hunter2" not in str(shown)
    assert "shop.example" in pages.text("/settings/checks/")
