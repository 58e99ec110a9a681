"""The system clock steps back by ten minutes, as after an NTP correction."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.clusters.models import Cluster
from apps.jobs.clock import claim_interval
from apps.mirror.models import Reading
from apps.mirror.store import store
from apps.runs.models import Review
from apps.upkeep import heartbeats
from fleetweb.beat import Scheduler
from fleetweb.celery import BEAT, app

STEP = timedelta(minutes=10)


@pytest.fixture(autouse=True)
def stopped_clock(world):
    """A slow machine must add no time to the durations that these tests check."""
    world.clock.move_to(timezone.now(), tick=False)


@pytest.fixture
def step_back(world):
    """Steps fleetweb's clock only. Azure's clock continues."""

    def step():
        world.clock.shift(-STEP)
        world.azure.clock = lambda: timezone.now() + STEP

    return step


def test_changes_in_azure_are_read_after_step(world, azure, api, shop, step_back, caplog):
    azure.add_cluster("doomed")
    world.sync()
    step_back()
    azure.change_cluster(shop.clusters["prod-1"], stopped=True)
    azure.delete(api.one("clusters", name="doomed")["resource_id"])
    azure.add_run(shop.arm_id, "outside", start=True)

    world.work(2)

    assert api.one("clusters", name="prod-1")["state"] == "Stopped"
    assert api.all("clusters", name="doomed") == []
    assert api.one("runs")["state"] == "Running"
    assert caplog.text.count("The system clock stepped back") == 1


def test_pages_do_not_show_future_data_as_fresh(world, pages, shop, step_back):
    assert "Out of date" not in pages.text("/fleets/")
    assert heartbeats.trouble() == ""

    step_back()

    page = pages.text("/fleets/")
    assert "Out of date" in page
    assert "0 s ago" not in page
    assert "Nothing is read from Azure" in heartbeats.trouble()

    world.work(2)
    assert "Out of date" not in pages.text("/fleets/")
    assert heartbeats.trouble() == ""


def test_data_keeps_its_age_if_azure_cannot_be_read(world, azure, pages, shop, step_back):
    azure.fail("GET", times=None)
    world.wait(minutes=12)

    step_back()
    world.work(2)

    assert "12 min ago" in pages.text("/fleets/")


def test_launch_requested_before_step_starts_on_new_listing(world, azure, shop, step_back):
    shop.launch()
    step_back()
    azure.clear_requests()

    world.work(10)

    paths = [request.path.rpartition("/")[2] for request in azure.requests]
    assert paths.count("start") == 1
    assert "managedClusters" in paths[: paths.index("start")]


def test_unanswered_write_is_resent_after_full_settling_time(world, azure, api, shop, step_back):
    run = shop.launch()
    world.work()
    azure.fail("POST", "/stop$", kind="drop")
    api.post(f"runs/{run['id']}/stop/")
    world.work(2)
    step_back()

    world.work(25)
    assert world.writes("/stop") == []
    world.work(15)
    assert len(world.writes("/stop")) == 1


def test_reviews_continue_after_step(world, shop, step_back):
    shop.launch()
    world.work()
    step_back()
    world.work(1)
    stepped_at = timezone.now()

    world.work(35, step=5)

    assert stepped_at < Review.objects.get().done_at <= timezone.now()


def test_lease_of_dead_worker_expires_on_time(workers, azure, api, step_back):
    azure.add_cluster("web")
    workers.get_latency = lambda path: 20 if path.endswith("/managedclusters") else 0
    workers.run(2)
    workers.kill_all()
    workers.get_latency = lambda path: 0
    step_back()

    assert workers.run(50, until=lambda: api.all("clusters")) >= 40


def test_read_in_progress_during_step_is_repeated(workers, azure, api, step_back):
    cluster = azure.add_cluster("web")
    workers.get_latency = lambda path: 5 if path.endswith("/managedclusters") else 0
    workers.run(2)
    step_back()
    azure.change_cluster(cluster, stopped=True)

    workers.run(15)

    assert api.one("clusters")["state"] == "Stopped"
    assert Reading.objects.get(kind="clusters").read_at <= timezone.now()


def test_throttle_pause_keeps_its_length(world, azure, api, step_back):
    azure.add_cluster("web")
    azure.fail("GET", "/managedClusters$", status=429, seconds=12)
    world.work(2)
    step_back()

    world.work(9)
    assert api.all("clusters") == []
    world.work(6)
    assert len(api.all("clusters")) == 1


def test_row_with_future_timestamp_can_be_marked_gone(world, shop):
    Cluster.objects.update(changed_at=timezone.now() + STEP)

    store(Cluster, [], read_at=timezone.now(), all_of=Cluster.objects.all())

    assert not Cluster.objects.present().exists()


def test_host_with_slower_clock_is_not_a_repeated_step(world, shop, monkeypatch, caplog):
    for _ in range(3):
        for host, offset in (("behind", -60), ("ahead", 60)):
            monkeypatch.setattr("socket.gethostname", lambda host=host: host)
            world.clock.shift(offset)
            world.work(1)

    assert caplog.text.count("The system clock stepped back") == 1


def test_beat_keeps_sending_tasks_after_step(world, step_back, monkeypatch):
    scheduler, sent = Scheduler(app), []
    monkeypatch.setattr(scheduler, "apply_entry", lambda entry, **_: sent.append(entry.task))
    monkeypatch.setattr(scheduler, "_heartbeat", lambda: None)

    def send_due_tasks():
        sent.clear()
        for _ in range(3 * len(BEAT)):
            scheduler.tick()
        return set(sent)

    assert send_due_tasks() == set(BEAT)
    step_back()
    assert send_due_tasks() == set(BEAT)


def test_interval_claimed_before_step_can_be_claimed_again(world, step_back):
    assert [claim_interval("alerts", 60) for _ in range(2)] == [True, False]
    step_back()
    assert [claim_interval("alerts", 60) for _ in range(2)] == [True, False]
