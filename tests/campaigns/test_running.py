from datetime import datetime, timedelta

from django.utils import timezone

from apps.accounts.models import Grant
from apps.runs.models import Review
from tests.campaigns.support import STAGES, Campaign, add_fleet


def test_a_scheduled_campaign_starts_on_time_and_pauses_between_steps(world, api):
    shop, _ = add_fleet(world, api, a="1.35.4", b="1.36.1")
    campaign = Campaign(world, api, shop)
    campaign.launch(start_at=(timezone.now() + timedelta(hours=2)).isoformat())
    assert (campaign["state"], world.writes()) == ("scheduled", [])
    assert "cannot be started" in campaign.refusal("start")

    world.clock.shift(7200)
    world.work(24, step=4)
    assert campaign.buckets == {"a": "running", "b": "planned"}
    campaign.do("pause")
    campaign.until(lambda: campaign.states[0] == "verified")
    world.wait(hours=1)
    assert (campaign.states, len(world.writes("/start"))) == (["verified", "planned"], 1)

    campaign.do("resume")
    campaign.until("completed")
    line = [point["remaining"] for point in campaign["burndown"]["actual"]]
    assert (line[0], line[-1], campaign["buckets"]["verified"]) == (2, 0, 2)
    assert {run["requested_by"] for run in api.all("runs")} == {"ada"}


def test_a_failure_holds_its_fleet_until_the_member_is_excluded(world, api):
    shop, _ = add_fleet(world, api, a="1.35.4", b={"version": "1.35.4", "drain_failure": True})
    other, _ = add_fleet(world, api, "other", c="1.35.4")
    campaign = Campaign(world, api, shop, other)
    campaign.do("start")
    campaign.until(lambda: campaign.states == ["held", "planned", "verified", "verified"])
    assert (campaign["state"], campaign.held["stuck"]) == ("held", ["b"])
    assert "Restart the run" in campaign.held["remedy"]
    assert campaign.buckets == {"a": "planned", "b": "blocked", "c": "verified"}

    campaign.do("resume")
    campaign.until("held", minutes=0)
    assert len(world.writes("/start")) == 3

    campaign.do("resume", exclude_blocked=True)
    campaign.until("completed")
    assert campaign.buckets == {"a": "verified", "b": "excluded", "c": "verified"}


def test_a_completed_run_with_a_leftover_needs_a_catch_up(world, api):
    shop, ids = add_fleet(world, api, a="1.36.1", b="1.36.1")
    campaign = Campaign(world, api, shop)
    campaign.launch()
    run = api.one("runs")
    b = api.one("clusters", name="b")["id"]
    assert "Skip it in its run" in campaign.refusal("exclude", clusters=[b])
    world.azure.skip(run["resource_id"], "b")
    campaign.until("held")
    assert "Catch up" in campaign.held["remedy"]

    api.post(f"runs/{run['id']}/catch-up/", start=True)
    campaign.do("resume")
    campaign.until(lambda: campaign["state"] != "running")
    assert campaign["state"] == "completed"
    assert str(world.azure.cluster(ids["b"]).version) == "1.37.1"


def test_a_catch_up_can_be_made_as_soon_as_it_is_advised(world, api):
    shop, _ = add_fleet(world, api, a="1.36.1", b="1.36.1")
    campaign = Campaign(world, api, shop)
    campaign.launch()
    run = api.one("runs")
    world.azure.skip(run["resource_id"], "b")
    Review.objects.update(held_until=timezone.now() + timedelta(minutes=12))  # A slow worker.
    world.clock.shift(660)
    for _ in range(30):
        if campaign["state"] != "held":
            world.work(4, step=4)

    assert "Catch up" in campaign.held["remedy"]
    api.post(f"runs/{run['id']}/catch-up/")


def test_the_forecast_counts_a_catch_up_before_and_after_its_approval(world, api):
    shop, ids = add_fleet(world, api, a="1.36.1", b="1.36.1")
    campaign = Campaign(world, api, shop)
    campaign.launch()
    run = api.one("runs")
    world.azure.skip(run["resource_id"], "b")
    campaign.until("held")
    api.post("policies/", 201, name="Board", scope=ids["fleet"], approve_start=True, approvals=1)

    def time_left():
        world.work(28, step=4)
        return datetime.fromisoformat(campaign["forecast"]["p50"]) - timezone.now()

    later = api.post(f"runs/{run['id']}/catch-up/", start=True)
    assert time_left() > timedelta(minutes=5)
    [awaited] = [each for each in campaign["waiting_for"] if later["name"] in each["reason"]]
    world.api("approver", name="bo").post(f"approvals/{awaited['approval']}/approve/")
    assert time_left() > timedelta(minutes=5)
    assert api.get(f"runs/{later['id']}/")["state"] == "Running"


def test_a_rejected_gate_holds_even_when_every_member_arrived(world, api):
    stages = [{**STAGES[0], "afterGates": [{"type": "Approval"}]}]
    shop, _ = add_fleet(world, api, stages=stages, a="1.35.4")
    campaign = Campaign(world, api, shop)
    campaign.do("start")
    campaign.until(lambda: api.all("gates"))
    api.post(f"gates/{api.one('gates')['id']}/reject/", comment="Errors rose")
    campaign.until("held")
    campaign.do("resume")
    campaign.until("held")

    campaign.do("replan", 200)
    assert "rejected" in campaign.held["reason"]
    assert len(world.writes("/start")) == 1


def test_a_waiver_covers_only_the_blockers_that_were_shown(world, azure, api):
    shop, ids = add_fleet(world, api, a="1.36.1", b={"version": "1.36.1", "stopped": True})
    campaign = Campaign(world, api, shop)
    assert "cluster_stopped" in campaign.refusal("start")
    assert "changed" in campaign.refusal("start", waiver="It wakes soon", confirmed="old")

    azure.change_cluster(ids["a"], stopped=True)
    campaign.launch(waiver="It wakes soon", confirmed=campaign["confirmation"])
    assert (campaign.held["stuck"], world.writes()) == (["a"], [])

    azure.change_cluster(ids["a"], stopped=False)
    campaign.do("resume")
    campaign.until(lambda: world.writes("/start"), minutes=0)
    assert api.one("audit", action="run.waive")["reason"] == "It wakes soon (ada)"


def test_a_changed_strategy_holds_until_it_is_replanned_and_resumed(world, azure, api):
    shop, ids = add_fleet(world, api, a="1.35.4", b="1.35.4")
    campaign = Campaign(world, api, shop)
    campaign.launch()
    azure.edit(ids["strategy"], strategy={"stages": [STAGES[0], {**STAGES[1], "name": "rest"}]})
    azure.add_member(ids["fleet"], "late", "prod", version="1.36.1")
    campaign.until("held")
    assert "has changed" in campaign.held["reason"]

    assert campaign.do("replan", 200)["state"] == "paused"
    world.work(24, step=4)
    assert (campaign.steps[1], len(world.writes("/start"))) == (("1.37.1", ["a", "b", "late"]), 1)
    campaign.do("resume")
    campaign.until("completed")


def test_a_replan_keeps_the_step_under_way_and_a_newcomer_leaves_it_incomplete(world, azure, api):
    shop, ids = add_fleet(world, api, a="1.35.4")
    campaign = Campaign(world, api, shop)
    campaign.launch()
    campaign.do("replan", 200)
    assert campaign.steps == [("1.36.3", ["a"]), ("1.37.1", ["a"])]

    late = azure.add_cluster("late", "1.36.1")
    azure.add_member(ids["fleet"], late, "prod")
    campaign.do("resume")
    campaign.until("incomplete")
    assert campaign.buckets == {"a": "verified", "late": "uncovered"}
    assert str(azure.cluster(late).version) == "1.36.1"


def test_it_launches_only_while_its_starter_is_an_operator(world, api, settings):
    shop, _ = add_fleet(world, api, a="1.36.1")
    campaign, olive = Campaign(world, api, shop), world.api("operator", name="olive")
    olive.post(f"{campaign.url}start/")
    settings.READ_ONLY = True
    world.work(24, step=4)
    assert (campaign.states, api.all("runs")) == (["planned"], [])

    settings.READ_ONLY = False
    Grant.objects.filter(user=olive.user).update(role="viewer")
    campaign.until("held", minutes=0)
    assert "no longer has the operator role" in campaign.held["reason"]
    assert campaign.do("resume")["started_by"] == "ada"
    campaign.until("completed")


def test_cancelling_can_stop_the_runs_under_way(world, api):
    shop, _ = add_fleet(world, api, a="1.35.4", b="1.35.4")
    campaign = Campaign(world, api, shop)
    campaign.launch()
    campaign.do("cancel", stop_runs=True, comment="Wrong quarter")
    campaign.until(lambda: campaign.states == ["dropped"])

    assert (campaign["state"], api.one("runs")["state"]) == ("cancelled", "Stopped")
    assert "cannot be resumed" in campaign.refusal("resume")
    assert api.one("audit", action="campaign.cancel")["reason"] == "Wrong quarter"


def test_a_run_that_azure_refuses_is_not_tried_again(world, azure, api):
    shop, _ = add_fleet(world, api, a="1.36.1")
    campaign = Campaign(world, api, shop)
    azure.fail("PUT", "/updateRuns/", status=403)
    campaign.do("start")
    campaign.until("held", minutes=0)
    campaign.do("resume")
    campaign.until("held", minutes=0)
    assert ("not in Azure" in campaign.held["reason"], world.writes()) == (True, [])

    campaign.do("replan", 200)
    campaign.do("resume")
    campaign.until("completed")
    assert campaign.states == ["dropped", "verified"]


def test_nexus_clusters_go_one_at_a_time_and_a_failure_holds_the_rest(world, azure, api):
    small = {"control_plane": 1, "pools": {"system": 1}}
    shop, ids = add_fleet(world, api, a="1.35.4")
    linked = azure.add_nexus_cluster("linked", **small)
    azure.add_nexus_cluster("named", "v1.34.3-2", upgrade_fails=True, **small)
    azure.add_nexus_cluster("other", **small)
    azure.add_member(ids["fleet"], azure.arc_id(linked), "prod")
    world.sync()
    world.work()
    named = api.one("clusters", name="named")["id"]
    campaign = Campaign(world, api, shop, version="1.35", nexus_clusters=[named])
    assert campaign.steps == [("1.34", ["linked"]), ("1.35", ["linked"]), ("1.35", ["named"])]

    campaign.launch()
    assert campaign.states == ["running", "planned", "planned"]
    campaign.until("held")
    assert campaign.buckets == {"a": "verified", "linked": "verified", "named": "blocked"}
    assert len(world.writes(method="PATCH")) == 3
    campaign.do("resume", exclude_blocked=True)
    campaign.until("completed")
    assert campaign.states == ["verified", "verified", "dropped"]


def test_a_policy_approves_a_campaign_once_for_all_its_steps(world, api, pages):
    shop, ids = add_fleet(world, api, a="1.35.4", b="1.36.1")
    api.post("policies/", 201, name="Board", scope=ids["fleet"], approve_start=True)
    campaign = Campaign(world, api, shop)
    [awaited] = campaign.do("start")["waiting_for"]
    world.work(12, step=4)
    request = f"approvals/{awaited['approval']}/"
    assert awaited["reason"] == "Waiting for approval, 0 of 2: Start campaign Spring on shop."
    assert api.one("campaigns")["waiting_for"] == [awaited]
    assert world.writes() == []
    assert "0 of 2" in pages.text(f"/campaigns/{campaign['id']}/")
    assert "You asked for this" in api.refusal(f"{request}approve/")

    for name in ("bo", "cy"):
        world.api("approver", name=name).post(f"{request}approve/")

    assert campaign["waiting_for"] == []
    campaign.until("completed")
    assert (len(world.writes("/start")), len(api.all("approvals"))) == (2, 1)


def test_a_rejected_campaign_pauses(world, api):
    shop, ids = add_fleet(world, api, a="1.35.4")
    api.post("policies/", 201, name="Board", scope=ids["fleet"], approve_start=True)
    campaign = Campaign(world, api, shop)
    campaign.do("start")
    world.work(8, step=4)

    api.post(f"approvals/{api.one('approvals')['id']}/reject/", comment="Not this quarter")
    world.work(8, step=4)

    assert (campaign["state"], world.writes()) == ("paused", [])


def test_a_campaign_waits_out_a_freeze_by_itself(world, api):
    shop, _ = add_fleet(world, api, a="1.35.4", b="1.35.4")
    campaign = Campaign(world, api, shop)
    campaign.launch()
    world.work(24, step=4)
    now = timezone.now()
    period = {"starts_at": now + timedelta(minutes=1), "ends_at": now + timedelta(hours=3)}
    api.post(
        "freezes/", 201, name="Close", **{key: f"{at:%Y-%m-%dT%H:%M}" for key, at in period.items()}
    )
    world.wait(minutes=2)
    world.wait(hours=1)
    assert (api.one("runs")["state"], campaign["state"]) == ("Stopped", "running")

    world.wait(hours=2)
    campaign.until("completed")
