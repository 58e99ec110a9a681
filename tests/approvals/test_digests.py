"""Votes are stored with a digest of the plan, which must survive an upgrade of fleetweb."""

from importlib import import_module

from django.apps import apps

from tests.freezes.estate import announced

migration = import_module("apps.campaigns.migrations.0005_request_votes_again")


def test_gate_digest_is_stable(api, shop, policy):
    policy()
    shop.at_gate()

    assert (
        api.one("approvals")["digest"]
        == "32c2f5132a4014a34f5cd49fbdcc4bb0605d20e8386bf8f731409636e12ddcca"
    )


def test_migration_keeps_open_votes_and_requests_them_again(world, api, shop, policy, board):
    policy()
    _, gate = shop.at_gate()
    shop.launch(name="ungated", strategy=None, waiver="Overlaps on purpose")
    world.work(8)
    for request in api.all("approvals"):
        board.bo.post(f"approvals/{request['id']}/approve/")

    migration.withdraw_ballots(apps, None)
    world.wait(minutes=6)

    withdrawn = api.all("approvals", state="withdrawn")
    assert [request["votes"][0]["voter"] for request in withdrawn] == ["bo", "bo"]
    assert [request["count"] for request in api.all("approvals", state="open")] == ["0 of 2"] * 2
    assert any("Approval needed again" in text for text in announced("gate_waiting"))
    assert len(announced("approval_waiting")) == 2
    assert board.bo.post(f"gates/{gate['id']}/approve/")["approval"]["count"] == "1 of 2"
