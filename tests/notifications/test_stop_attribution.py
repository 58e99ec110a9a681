"""The board, the timeline, the report and the notification say who stopped a run and why."""

from html import escape

import pytest

from tests.campaigns.support import Campaign
from tests.freezes.estate import freeze

REASON = "Error rate <up>"


def stop_by_user(world, api, shop):
    run, _ = shop.at_gate()
    api.post(f"runs/{run['id']}/stop/", comment=REASON)


def stop_by_rejection(world, api, shop):
    _, gate = shop.at_gate()
    api.post(f"gates/{gate['id']}/reject/", comment=REASON)


def stop_by_campaign(world, api, shop):
    fleet = {"fleet": shop.id, "strategy": shop.fields["strategy"]}
    campaign = Campaign(world, api, fleet, version="1.36")
    campaign.launch()
    campaign.do("pause", stop_runs=True, comment=REASON)


def stop_by_incident(world, api, shop):
    shop.at_gate()
    api.post("incidents/", reason=REASON)


def stop_by_freeze(world, api, shop):
    shop.at_gate()
    freeze(api)


def stop_in_azure(world, api, shop):
    shop.at_gate()
    world.azure.stop(shop.run_arm_id)


@pytest.mark.parametrize(
    ("stop_run", "cause", "expected"),
    [
        (stop_by_user, "user", f"Stopped by ada. Reason: {REASON}"),
        (stop_by_rejection, "gate", f"ada rejected a gate. Reason: {REASON}"),
        (stop_by_campaign, "campaign", f"ada paused or cancelled its campaign. Reason: {REASON}"),
        (stop_by_incident, "incident", f"ada used Stop everything. Reason: {REASON}"),
        (stop_by_freeze, "freeze", "for a freeze. Reason: Freeze “Close”"),
        (stop_in_azure, "azure", "Stopped outside fleetweb by "),
    ],
)
def test_stop_is_attributed_everywhere(world, api, pages, shop, hook, stop_run, cause, expected):
    stop_run(world, api, shop)
    world.work(6)
    world.wait(minutes=11)

    url = f"runs/{api.one('runs')['id']}/"
    stop = api.get(url)["stop"]
    assert (stop["cause"], expected in stop["description"]) == (cause, True)
    assert escape(expected) in pages.text(f"/{url}")
    assert escape(expected) in pages.text(f"/{url}timeline/").partition('id="results"')[2]
    assert expected in api.get(f"{url}report/")["summary"]["stopped"]
    [notification] = hook.heard("outcome")
    assert expected in notification["body"]


def test_timeline_keeps_each_stop_after_a_restart(world, api, shop):
    url = f"runs/{shop.at_gate()[0]['id']}/"
    for reason in ("First", "Second"):
        api.post(f"{url}stop/", comment=reason)
        world.work(6)
        api.post(f"{url}start/")
        world.work(8)

    stops = [row for row in api.all(f"{url}timeline") if row["level"] == "run"]
    assert [row["message"] for row in stops if row["state"] == "Stopped"] == [
        "Stopped by ada. Reason: Second",
        "Stopped by ada. Reason: First",
    ]
    assert api.get(url)["stop"] is None
