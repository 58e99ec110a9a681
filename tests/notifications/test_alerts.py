from datetime import timedelta

from django.core.cache import cache
from standardwebhooks import Webhook

from apps.alerts import tasks
from apps.alerts.models import Glance
from apps.mirror.models import Reading
from apps.notifications.models import Event
from tests.estates import STAGES, TARGET


def jump(world, **duration):
    world.clock.shift(timedelta(**duration))
    world.work(3)


def restart(world):
    """Also forget what was looked at, as a crash before it was written down would."""
    cache.clear()
    Glance.objects.all().delete()
    world.work(2)


def test_a_pending_gate_reaches_a_webhook_within_15_seconds(world, shop, hook, settings):
    shop.launch()
    world.work()
    jump(world, minutes=29, seconds=30)
    assert hook.heard("gate_waiting") == []

    world.clock.shift(30)  # The gate opened in the last few of these seconds.
    world.work(6, step=3)
    world.work(3, step=3)

    [message] = hook.heard("gate_waiting")
    assert message["title"] == "shop/spring: “Release to production” waits for approval"
    assert "stage prod (2 members)" in message["body"]
    assert message["url"] == f"{settings.PUBLIC_URL}/approvals/"
    last = hook.requests[-1]
    assert Webhook(hook.destination["secret"]).verify(last.body, last.headers)


def test_a_pending_gate_arrives_once_after_an_outage_of_the_receiver(world, api, shop, hook):
    with hook.down():
        shop.at_gate()
        jump(world, minutes=1)
        assert "No connection" in api.one("deliveries", kind="gate_waiting")["error"]

    world.work(15, step=3)
    assert len(hook.heard("gate_waiting")) == 1
    restart(world)
    assert len(hook.heard("gate_waiting")) == 1


def test_stages_and_the_verified_outcome_are_told_once(world, api, shop, hook):
    _, gate = shop.at_gate()
    api.post(f"gates/{gate['id']}/approve/")
    world.work(3)
    world.wait(minutes=11)
    world.work()
    restart(world)

    titles = [each["title"] for each in hook.heard("stage_done") + hook.heard("outcome")]
    news = ["stage canary ended", "stage staging ended", "verified"]
    assert titles == [f"shop/spring: {each}" for each in news]


def test_a_pool_left_behind_is_not_told_as_a_success(world, azure, shop, hook):
    azure.change_cluster(shop.clusters["prod-1"], stuck_pools={"system"})
    shop.launch(strategy=None)
    world.work()
    world.wait(minutes=41)
    assert hook.heard("outcome") == []

    jump(world, minutes=5)
    assert [each["title"] for each in hook.heard("outcome")] == ["shop/spring: incomplete"]


def test_a_stop_is_told_once(world, api, shop, hook):
    run, _ = shop.at_gate()
    api.post(f"runs/{run['id']}/stop/")
    world.work()
    jump(world, minutes=10)
    assert [each["title"] for each in hook.heard("outcome")] == ["shop/spring: stopped"]


def test_fifty_failures_of_one_cause_are_one_message_for_each_owner(world, azure, api, add, hook):
    late = add("late", owners=["data"], kinds=["failure"])
    fleet = azure.add_fleet("big")
    for number in range(50):
        traits = {
            "duration": timedelta(minutes=1 + number // 49 * 9 + number % 3),
            "drain_failure": True,
        }
        tags = {"owner": "data" if number == 49 else "web"}
        azure.add_member(fleet, azure.add_cluster(f"c{number}", tags=tags, **traits), "all")
    world.sync()
    stages = [{"name": "all", "groups": [{"name": "all", "maxConcurrency": "50"}]}]
    fields = {"upgrade_type": "Full", "kubernetes_version": TARGET, "stages": stages}
    api.post("runs/", fleet=api.one("fleets")["id"], name="r", start=True, **fields)
    world.work(3)
    world.wait(minutes=3)
    assert api.one("runs")["state"] == "Running"
    counts = []
    for minutes in (1.5, 2, 30):
        jump(world, minutes=minutes)
        counts.append(len(api.all("deliveries", kind="failure")))

    assert counts == [1, 1, 2]
    assert (
        api.one("deliveries", destination=late["id"])["title"]
        == "big/r: Blocked by a disruption budget"
    )
    assert "and 45 more" in hook.heard("failure")[-1]["body"]


def test_history_is_not_announced(world, azure, api, shop, add, receiver):
    azure.change_cluster(shop.clusters["prod-1"], drain_failure=True)
    shop.launch(strategy=None)
    world.work()
    world.wait(hours=2)
    add(kinds=["failure", "outcome", "stage_done"])
    jump(world, minutes=10)

    assert (api.one("runs")["state"], receiver.requests) == ("Failed", [])


def test_a_slow_member_is_a_stall(world, azure, shop, hook):
    azure.change_cluster(shop.clusters["canary-1"], duration=timedelta(hours=30))
    shop.launch(strategy=None, stages=STAGES)
    world.work()
    jump(world, minutes=10)
    assert hook.heard("stall") == []

    for _ in range(3):
        jump(world, hours=6)
    [message] = hook.heard("stall")
    assert "Taking unusually long: canary-1" in message["body"]


def test_reminders_come_before_a_gate_costs_a_window(world, azure, shop, hook):
    weekly = {"weekly": {"intervalWeeks": 1, "dayOfWeek": "Wednesday"}}
    window = {"maintenanceWindow": {"schedule": weekly, "startTime": "01:00", "durationHours": 4}}
    azure.add_member(shop.arm_id, azure.add_cluster("prod-3", window=window), "prod")
    world.sync()
    shop.at_gate()
    counts = []
    for hours in (12, 12, 1, 15, 1):
        jump(world, hours=hours)
        counts.append(len(hook.heard("gate_reminder")))

    assert counts == [0, 1, 1, 2, 2]
    body = hook.heard("gate_reminder")[0]["body"]
    assert body.startswith("Approve by Wed 04:00 UTC")
    assert body.endswith("window: prod-3.")


def test_the_end_of_support_is_told_for_each_fleet_as_it_nears(world, azure, shop, hook):
    azure.add_cluster("alone")
    azure.add_cluster("newer", TARGET)
    world.sync()
    for days in (1, 1):
        jump(world, days=days)
    assert {each["title"] for each in hook.heard("support_ending")} == {
        "Support for 1.35 ends on 31 Mar 2027: 4 clusters in shop",
        "Support for 1.35 ends on 31 Mar 2027: 1 cluster in no fleet",
    }
    assert len(hook.heard("support_ending")) == 2

    jump(world, days=60)
    assert len(hook.heard("support_ending")) == 4


def test_support_is_not_judged_midway_through_a_first_sync(world, shop, hook):
    Event.objects.all().delete()
    hook.requests.clear()
    Reading.objects.filter(kind=Reading.Kind.MEMBERS).update(read_at=None)
    cache.clear()
    tasks.tick()
    assert not Event.objects.exists()

    world.sync()
    restart(world)
    assert len(hook.heard("support_ending")) == 1


def test_a_broken_sync_is_told_once_for_each_outage(world, azure, shop, hook):
    counts = []
    for _ in range(2):
        outage = azure.fail("GET", "/managedClusters$", status=403, times=None)
        for minutes in (4, 1, 6, 6):
            jump(world, minutes=minutes)
            counts.append(len(hook.heard("sync_broken")))
        outage.times = outage.strikes
        jump(world, minutes=4)
        jump(world, minutes=1)

    assert counts == [0, 0, 1, 1, 1, 1, 2, 2]


def test_a_campaign_is_told_when_its_deadline_is_at_risk(world, api, shop, hook):
    fleets = [{"fleet": shop.id, "strategy": shop.fields["strategy"]}]
    deadline = "2027-01-04T09:20:00Z"
    fields = {"name": "q1", "kubernetes_version": TARGET, "deadline": deadline, "fleets": fleets}
    campaign = api.post("campaigns/", 201, **fields)
    jump(world, minutes=1)
    assert hook.heard("deadline_at_risk") == []

    api.client.post(f"/api/v1/campaigns/{campaign['id']}/start/")
    for _ in range(4):
        jump(world, minutes=1)
    [message] = hook.heard("deadline_at_risk")
    assert message["title"] == "Campaign q1 will probably miss its deadline"


def test_a_tick_costs_two_queries_with_no_destination(shop, django_assert_num_queries):
    with django_assert_num_queries(2):
        tasks.tick()
