"""No operation blocks its resource for ever."""

import pytest

from apps.runs import writes
from tests.freezes.estate import freeze


def raise_key_error(*_):
    raise KeyError("bug")


def test_operator_cancels_unsent_operation(world, api, pages, shop):
    shop.launch()
    url = f"operations/{api.one('operations')['id']}/cancel/"
    assert "/cancel/" in pages.text("/activity/")

    world.api("approver").post(url, 403)
    cancelled = world.api("operator", name="olive").post(url, 200, comment="Wrong fleet")
    world.work(8)

    assert (cancelled["state"], cancelled["error"]) == ("failed", "Cancelled by olive. Wrong fleet")
    assert world.writes() == []
    assert api.one("audit", action="operation.cancel")["actor"] == "olive"
    assert "its state is failed" in api.refusal(url)
    assert "/cancel/" not in pages.text("/activity/")


def test_cancel_refuses_operation_in_flight(world, azure, api, shop):
    azure.fail("PUT", "/updateRuns/", status=500)
    shop.launch()
    world.work(1)

    url = f"operations/{api.one('operations')['id']}/cancel/"
    assert "has been sent to Azure" in api.refusal(url)


def test_cancel_refuses_stop_of_freeze(world, api, shop):
    shop.launch()
    world.work(8)
    freeze(api)
    world.beat()

    url = f"operations/{api.one('operations', kind='run.freeze')['id']}/cancel/"
    assert "enforces a freeze" in api.refusal(url)


@pytest.mark.parametrize("broken", ["step", "step and callback"])
def test_unexpected_exception_fails_operation_after_five_attempts(
    world, api, shop, monkeypatch, caplog, broken
):
    run = shop.launch()
    with monkeypatch.context() as patch:
        patch.setattr(writes.Start, "prepare", raise_key_error)
        if broken == "step and callback":
            patch.setattr(writes.CreateRun, "prepare", raise_key_error)
            patch.setattr(writes.refresh, "retire", raise_key_error)
        world.work(8)
        assert "Attempt 1 of 5" in api.one("operations")["error"]
        world.work(155, step=31)

    assert "Failed after 5 attempts raised an unexpected KeyError" in api.one("operations")["error"]
    assert caplog.text.count("raised an unexpected exception") == 5
    caplog.clear()
    if broken == "step":
        api.post(f"runs/{run['id']}/start/")
        world.work(8)
        assert len(world.writes("/start")) == 1


def test_skips_with_same_summary_do_not_collide(world, azure, api, shop):
    azure.add_member(shop.arm_id, "prod-3", "prod")
    world.sync()
    run = shop.launch(start=False)
    world.work()
    url = f"runs/{run['id']}/skip/"

    def list_targets(last_name):
        names = ("canary-1", "prod-1", "prod-2", last_name)
        return [{"type": "Member", "name": name} for name in names]

    api.post(url, targets=list_targets("prod-3"))
    api.post(url, targets=list_targets("staging-1"))
    assert "already pending" in api.refusal(url, targets=list_targets("prod-3")[::-1])
