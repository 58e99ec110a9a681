"""No kind of background work starves, however much other work is due."""

from collections import Counter
from dataclasses import astuple
from datetime import timedelta
from threading import Lock

import pytest
from django.utils import timezone

from apps.clusters.models import Cluster, Region
from apps.evidence.models import Probe
from apps.fleets.models import Member
from apps.gateway.client import Checkpoint
from apps.mirror.models import Reading
from apps.runs.models import Review, Run
from apps.simulator.builder import SUBSCRIPTION
from apps.sync.capacity import get_capacity

LATENCY = 1.75


def add_fleets(azure, fleet_count):
    fleets = [azure.add_fleet(f"fleet-{index}") for index in range(fleet_count)]
    for index, fleet in enumerate(fleets):
        azure.add_member(fleet, f"web-{index}", "prod", duration=timedelta(hours=1))
    return fleets


@pytest.mark.long
def test_runs_started_in_azure_are_seen_within_45_seconds_with_200_fleets(workers, azure):
    fleets = add_fleets(azure, 200)
    workers.get_latency = lambda path: LATENCY
    workers.run(12)
    assert Region.objects.exists()
    assert Cluster.objects.exclude(windows_read_at=None).exists()

    for fleet in fleets[::20]:
        azure.add_run(fleet, start=True)

    assert workers.run(45, until=lambda: Run.objects.count() == 10) is not None
    assert workers.run(45, until=lambda: Member.objects.count() == 200) is not None


def test_every_kind_is_read_under_permanent_overload(workers, azure, settings):
    """The members alone need more than the whole capacity."""
    settings.SYNC_CONCURRENCY = 4
    add_fleets(azure, 5)
    workers.get_latency = lambda path: 15 if "/fleets/" in path else 1
    workers.run(10)
    clusters_read_again = Reading.objects.filter(kind="clusters", read_at__gt=timezone.now())

    assert workers.run(300, until=clusters_read_again.exists)

    assert not Reading.objects.filter(read_at=None).exists()


def test_active_run_is_read_on_time_while_inventory_is_saturated(workers, azure, settings):
    settings.SYNC_CONCURRENCY = 4
    azure.add_run(add_fleets(azure, 6)[0], "active", start=True)
    workers.run(2)
    workers.get_latency = lambda path: 1 if path.endswith("/active") else 24
    Reading.objects.update(due_at=timezone.now() - timedelta(hours=1))
    azure.clear_requests()

    workers.run(30)

    assert sum(request.path.endswith("/active") for request in azure.requests) == 10


def test_launch_does_not_wait_for_inventory_backlog(workers, world, azure, shop, settings):
    settings.SYNC_CONCURRENCY = 4
    add_fleets(azure, 20)
    workers.get_latency = lambda path: LATENCY
    Reading.objects.filter(kind="fleets").update(due_at=timezone.now())
    workers.run(5)

    shop.launch()

    assert workers.run(60, until=lambda: world.writes("/start")) is not None
    assert Reading.objects.filter(kind="members", read_at=None).exists()


def test_ended_runs_get_first_review_while_active_runs_keep_changing(workers, world, azure, shop):
    for index in range(8):
        azure.add_run(shop.arm_id, f"old-{index}", upgrade_type="NodeImageOnly", start=True)
        world.clock.shift(timedelta(hours=2))
    for fleet in add_fleets(azure, 6):
        azure.add_run(fleet, "active", start=True)
    workers.get_task_duration = lambda name, _: 5 if name.endswith("review_run") else 0
    active = Run.objects.filter(name="active")

    for _ in range(50):
        for run in active.all():
            Review.request(run.pk)
        workers.run(1)

    assert Counter(bool(review.done_at) for review in Review.objects.all()) == {True: 14}


def test_probe_is_not_starved_by_probes_of_another_kind(workers, azure):
    azure.add_cluster("web")
    workers.get_task_duration = lambda name, _: 5 if name.endswith("read_evidence") else 0
    Probe.objects.bulk_create(
        Probe(kind="quotas", key=f"/subscriptions/{SUBSCRIPTION}/locations/region{index}")
        for index in range(100)
    )
    workers.run(1)
    probe = Probe.objects.create(
        kind="vm_sizes", key=f"/subscriptions/{SUBSCRIPTION}/locations/westeurope"
    )

    workers.run(11)

    probe.refresh_from_db()
    assert probe.read_at


@pytest.mark.parametrize("concurrency", [8, 16])
def test_sync_concurrency_limits_parallel_window_requests(
    world, azure, settings, monkeypatch, concurrency
):
    settings.SYNC_CONCURRENCY = concurrency
    for index in range(16):
        azure.add_cluster(f"web-{index}")
    azure.options.latency = timedelta(milliseconds=30)
    exchange, lock, in_flight = Checkpoint._exchange, Lock(), [0]

    def count_exchange(checkpoint, request):
        with lock:
            in_flight.append(in_flight[-1] + 1)
        try:
            return exchange(checkpoint, request)
        finally:
            with lock:
                in_flight.append(in_flight[-1] - 1)

    monkeypatch.setattr(Checkpoint, "_exchange", count_exchange)
    world.work(1)

    assert not Cluster.objects.filter(windows_read_at=None).exists()
    assert 1 < max(in_flight) <= get_capacity().inventory < 8


@pytest.mark.parametrize("concurrency", [4, 5, 16, 64, 333])
def test_capacity_shares_add_up_to_sync_concurrency(settings, concurrency):
    settings.SYNC_CONCURRENCY = concurrency

    assert sum(astuple(get_capacity())) == concurrency
    assert min(astuple(get_capacity())) >= 1
