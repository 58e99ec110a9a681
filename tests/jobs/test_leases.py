"""A job that takes longer than its lease finishes, provided that it makes progress."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.clusters import refresh
from apps.clusters.models import Cluster
from apps.mirror.models import Reading
from apps.runs import history
from apps.runs.models import Review

METRICS_TOKEN = "m" * 40


def set_latency(workers, suffix, seconds):
    workers.get_latency = lambda path: seconds if path.endswith(suffix.lower()) else 0


def count_first_pages(azure, suffix):
    return sum(
        request.path.endswith(suffix) and "$skipToken" not in request.query
        for request in azure.requests
    )


def list_lease_warnings(caplog):
    return [record.getMessage() for record in caplog.records if "lease" in record.getMessage()]


@pytest.mark.azure(page_size=1)
def test_cluster_listing_longer_than_lease_completes_once(workers, azure, api, caplog):
    for index in range(6):
        azure.add_cluster(f"web-{index}")
    set_latency(workers, "/managedClusters", 20)

    workers.run(125)

    assert len(api.all("clusters")) == 6
    assert count_first_pages(azure, "/managedClusters") == 1
    assert api.one("sync", kind="clusters")["read_at"]
    assert list_lease_warnings(caplog) == []


@pytest.mark.azure(page_size=1)
def test_slow_run_listing_is_overdue_only_after_workers_stop(workers, world, azure, api, pages):
    fleet = azure.add_fleet()
    azure.add_member(fleet, "web", "prod")
    for index in range(5):
        azure.add_run(fleet, f"idle-{index}")
    set_latency(workers, "/updateRuns", 20)
    workers.run(105)
    assert len(api.all("runs")) == 5

    assert workers.run(110, until=lambda: "Out of date" in pages.text("/pulse/")) is None

    workers.kill_all()
    world.clock.shift(timedelta(minutes=5))
    assert "Out of date" in pages.text("/pulse/")


@pytest.mark.azure(page_size=1)
def test_launch_starts_after_cluster_listing_longer_than_a_minute(workers, world, shop):
    set_latency(workers, "/managedClusters", 20)
    requested_at = timezone.now()
    shop.launch()

    assert workers.run(200, until=lambda: world.writes("/start")) >= 80

    [start] = world.writes("/start")
    assert requested_at <= Reading.objects.get(kind="clusters").read_at < start.time


@pytest.mark.azure(page_size=1)
def test_operation_with_slow_reads_keeps_its_lease(workers, world, azure, api, shop, caplog):
    """Reading a run lists the gates of its fleet, which takes 60 s here."""
    gate = {"type": "Approval"}
    groups = [{"name": name, "beforeGates": [gate]} for name in ("canary", "staging", "prod")]
    azure.add_run(shop.arm_id, "gated", stages=[{"name": "all", "groups": groups}])
    world.sync()
    run = api.one("runs")
    azure.start(f"{shop.arm_id}/updateRuns/gated")
    set_latency(workers, "/gates", 20)
    workers.run(31, until=lambda: api.one("runs")["state"] != "NotStarted")
    api.post(f"runs/{run['id']}/stop/")

    assert workers.run(200, until=lambda: world.writes("/stop")) >= 60
    assert list_lease_warnings(caplog) == []


def test_job_without_azure_requests_renews_lease_on_queries(
    workers, world, shop, monkeypatch, caplog
):
    catch_up_on = history.catch_up_on

    def catch_up_slowly(run):
        for _ in range(4):
            workers.sleep(20)
            catch_up_on(run)

    monkeypatch.setattr(history, "catch_up_on", catch_up_slowly)
    world.azure.add_run(shop.arm_id, "idle")
    Reading.objects.update(due_at=timezone.now())

    assert workers.run(100, until=Review.objects.exclude(done_at=None).exists) >= 80
    assert list_lease_warnings(caplog) == []


def test_slow_window_batch_keeps_its_lease(world, azure, monkeypatch):
    """Windows are read in a thread pool, and the job's own thread renews the lease."""
    for index in range(4):
        azure.add_cluster(f"web-{index}")
    map_requests, remaining_leases = refresh.map_requests, []

    def map_slowly(read, clusters):
        for result in map_requests(read, clusters):
            world.clock.shift(20)
            remaining_leases.append(Reading.objects.get(kind="windows").held_until - timezone.now())
            yield result

    monkeypatch.setattr(refresh, "map_requests", map_slowly)
    monkeypatch.setattr("apps.jobs.leases._renew_before_query", lambda run, *query: run(*query))
    world.work(1)

    assert not Cluster.objects.filter(windows_read_at=None).exists()
    assert len(remaining_leases) == 4
    assert min(remaining_leases) > timedelta(seconds=20)


@pytest.mark.azure(page_size=1)
def test_stalled_worker_loses_lease_and_stops(workers, azure, api, client, settings, caplog):
    settings.METRICS_TOKEN = METRICS_TOKEN
    for index in range(3):
        azure.add_cluster(f"web-{index}")
    latencies = iter([60])
    workers.get_latency = lambda path: next(latencies, 0) if "managedclusters" in path else 0

    workers.run(65)

    assert len(api.all("clusters")) == 3
    # One page of the stalled worker, and three of its successor.
    assert sum(request.path.endswith("/managedClusters") for request in azure.requests) == 4
    [warning] = list_lease_warnings(caplog)
    assert "mirror.Reading" in warning
    assert "Clusters" in warning
    metrics = client.get("/metrics", headers={"Authorization": f"Bearer {METRICS_TOKEN}"}).text
    assert 'fleetweb_leases_lost_total{job="reading"} 1.0' in metrics
    assert 'fleetweb_leases_lost_total{job="operation"} 0.0' in metrics


def test_stop_is_sent_once_if_queue_delay_exceeds_queue_lease(workers, world, api, shop, caplog):
    run = shop.launch()
    workers.run(5)
    workers.get_task_duration = lambda name, _: 20 if "operations" in name else 0
    api.post(f"runs/{run['id']}/stop/")

    workers.run(45)

    assert len(world.writes("/stop")) == 1
    assert "No worker received its task within 15 s" in list_lease_warnings(caplog)[0]
