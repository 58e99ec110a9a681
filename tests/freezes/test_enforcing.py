import pytest

from apps.audit import log
from apps.incidents.models import Hold
from apps.incidents.tasks import tick
from tests.freezes.estate import OTHER, announced, disabled, freeze, profile

FROZEN = "The freeze “Close”"


@pytest.fixture
def running(world, shop):
    run = shop.launch()
    world.work()
    return f"runs/{run['id']}/"


def holds(api, url):
    return api.get(f"{url}holds/")["results"]


def settle(world, minutes=0):
    world.clock.shift(minutes * 60)
    world.work(10, step=2)


def test_nothing_is_set_going_during_a_freeze(world, azure, api, shop):
    azure.add_nexus_cluster("edge")
    profile(world, shop, disabled=True)
    run, gate = shop.at_gate()
    saved = shop.launch(name="saved", start=False)
    world.work(2)
    freeze(api)
    skip = {"targets": [{"type": "Stage", "name": "prod"}]}
    new = {"fleet": shop.id, "name": "rapid", "channel": "Rapid"}
    stable = f"auto-upgrade-profiles/{api.one('auto-upgrade-profiles')['id']}/"
    edge = f"clusters/{api.one('clusters', kind='nexus')['id']}/upgrade/"

    assert FROZEN in api.refusal("runs/", **shop.fields, name="new", start=True, waiver="Go")
    assert FROZEN in api.refusal(f"runs/{saved['id']}/start/", waiver="Go")
    assert FROZEN in api.refusal(f"gates/{gate['id']}/approve/")
    assert FROZEN in api.refusal(f"runs/{run['id']}/skip/", **skip)
    assert FROZEN in api.refusal(edge, kubernetes_version="v1.34.3-2")
    assert FROZEN in api.refusal("auto-upgrade-profiles/", **new)
    assert FROZEN in api.refusal(stable, method="patch", disabled=False)
    api.post("auto-upgrade-profiles/", **new, disabled=True)
    api.post(f"runs/{saved['id']}/skip/", **skip)
    api.post(f"runs/{run['id']}/stop/")


def test_a_launch_asked_for_just_before_is_not_sent(world, api, shop):
    shop.launch()
    freeze(api)
    world.work(2)

    launch = api.one("operations", kind="run.launch")
    assert (FROZEN in launch["error"], launch["waiting_for"]) == (True, "freeze")
    assert world.writes() == []


def test_a_subscription_covers_its_clusters_in_a_fleet_elsewhere(world, azure, api, pages, shop):
    azure.add_member(shop.arm_id, "far", "prod", subscription=azure.add_subscription(OTHER))
    world.sync()
    world.sync()
    freeze(api, scope=OTHER)

    assert FROZEN in api.refusal("runs/", **shop.fields, name="all", start=True)
    assert len(world.api("viewer", scope=shop.arm_id).all("freezes")) == 1
    _, gate = shop.at_gate(exclude=["far"])
    assert "Wait, or ask an admin" not in pages.text(f"/approvals/{gate['id']}/approve/")


def test_it_stops_ahead_and_restores_only_its_own_changes(world, azure, api, shop, running):
    ours, edited = profile(world, shop), profile(world, shop, "edited")
    off = profile(world, shop, "off", disabled=True)
    url = freeze(api, begins_in=60, lead_minutes=55)
    settle(world)
    assert api.get(running)["state"] == "Running"

    settle(world, minutes=5)
    assert (api.get(running)["state"], disabled(azure, ours)) == ("Stopping", True)
    azure.edit(edited, channel="Rapid")
    settle(world, minutes=60)
    assert azure.member_states(shop.run_arm_id)["canary-1"] == "Completed"
    settle(world, minutes=120)
    tick()

    assert api.get(running)["state"] == "Running"
    assert [disabled(azure, each) for each in (ours, edited, off)] == [False, True, True]
    assert sorted(each["left_because"] for each in holds(api, url)) == [
        "",
        "",
        "Someone changed it meanwhile.",
    ]
    assert (len(world.writes("/stop")), len(world.writes("/start"))) == (1, 2)
    assert announced("freeze_breach") == []


def test_what_someone_else_stopped_first_stays_stopped(world, azure, api, shop, running):
    stable = profile(world, shop)
    url = freeze(api, lasts=30)
    tick()
    azure.stop(shop.run_arm_id)
    azure.edit(stable, disabled=True)
    settle(world)
    settle(world, minutes=31)

    assert (api.get(running)["state"], disabled(azure, stable)) == ("Stopped", True)
    assert ["not the freeze" in each["left_because"] for each in holds(api, url)] == [True] * 2


def test_a_restored_backup_sets_nothing_going(world, azure, api, shop, running):
    stable = profile(world, shop)
    url = freeze(api, lasts=30)
    settle(world)
    log.record("backup.restore", actor=None, subject="Backup")  # As `fleetweb restore` does.
    settle(world, minutes=31)

    assert (api.get(running)["state"], disabled(azure, stable)) == ("Stopped", True)
    assert ["from a backup" in each["left_because"] for each in holds(api, url)] == [True] * 2


def test_a_run_waits_for_the_last_of_overlapping_freezes(world, api, running):
    freeze(api, lasts=30)
    settle(world)
    longer = freeze(api, lasts=600)
    settle(world, minutes=31)
    assert api.get(running)["state"] == "Stopped"

    api.delete(longer, 204, comment="Called off")
    settle(world)
    assert api.get(running)["state"] == "Running"


def test_a_run_that_is_not_ready_is_tried_once(world, azure, api, pages, shop, running):
    url = freeze(api, lasts=30)
    settle(world)
    azure.change_cluster(shop.clusters["prod-1"], stopped=True)
    settle(world, minutes=31)
    settle(world, minutes=1)

    assert api.one("operations", kind="run.start")["state"] == "failed"
    assert "found blockers" in pages.text(f"/{url}")
    assert len(world.writes("/start")) == 1


def test_a_resumption_waits_for_approval_and_can_be_cancelled(world, api, shop, running):
    url = freeze(api, lasts=30)
    settle(world)
    api.post("policies/", 201, name="Board", scope=shop.arm_id, approve_start=True)
    settle(world, minutes=31)
    assert "Waiting for approval" in holds(api, url)[0]["restore"]["error"]

    api.post("incidents/", reason="Outage")
    assert "stopped everything" in holds(api, url)[0]["restore"]["error"]


def test_what_azure_starts_anyway_is_flagged_and_stopped(world, azure, api, pages, shop, running):
    stable = profile(world, shop)
    url = freeze(api)
    settle(world)
    settle(world, minutes=11)
    assert "breached" not in pages.text("/runs/")

    azure.start(shop.run_arm_id)
    azure.edit(stable, disabled=False)
    world.sync()
    settle(world)

    assert (api.get(running)["state"], disabled(azure, stable)) == ("Stopping", True)
    assert len(announced("freeze_breach")) == len(api.all("audit", action="freeze.breach")) == 2
    assert "It has been breached" in pages.text("/runs/")
    assert "Run spring in shop was started outside fleetweb" in pages.text(f"/{url}")


def test_a_stop_that_azure_refuses_is_flagged_once(world, azure, api, running):
    azure.fail("POST", "/stop$", status=403, times=None)
    url = freeze(api)
    settle(world)

    assert [each["stop"]["state"] for each in holds(api, url)] == ["failed"]
    assert ["could not be stopped" in each for each in announced("freeze_breach")] == [True]


def test_a_crash_or_a_lost_answer_changes_nothing_twice(world, azure, api, running, monkeypatch):
    def crash(*args, **kwargs):
        raise SystemExit

    def crash_while_recording():
        with monkeypatch.context() as patch:
            patch.setattr(Hold, "save", crash)
            with pytest.raises(SystemExit):
                tick()

    azure.fail("POST", "/stop$", after=True)
    url = freeze(api)
    crash_while_recording()
    settle(world)
    settle(world, minutes=11)
    api.post(f"{url}end/", 200, comment="Done")
    crash_while_recording()
    settle(world)

    assert api.one("operations", kind="run.freeze")["state"] == "done"
    assert api.one("operations", kind="run.start")["state"] == "done"
    assert (len(world.writes("/stop")), len(world.writes("/start"))) == (1, 2)
