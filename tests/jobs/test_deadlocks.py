"""Pairs of transactions that are forced to interleave. They run under `make test-postgres`."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Event

import pytest
from django.db import connection, transaction
from django.utils import timezone

from apps.fleets.models import Fleet
from apps.mirror import readings
from apps.mirror.models import Reading
from apps.planning.ids import ResourceId
from apps.runs import refresh, reviews
from apps.runs.models import Gate, Review, Run
from tests.processes import eventually

pytestmark = [
    pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has no row locks"),
    pytest.mark.django_db(transaction=True),
]


def count_blocked_sessions():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT count(*) FROM pg_stat_activity "
            "WHERE datname = current_database() AND wait_event_type = 'Lock'"
        )
        return cursor.fetchone()[0]


def interleave(first, second, *, pause_after):
    """Pause `first` after the statement `pause_after`, until `second` ends or waits for a lock."""
    paused, resumed = Event(), Event()

    def pause(execute, sql, *arguments):
        result = execute(sql, *arguments)
        if re.search(pause_after, sql) and not paused.is_set():
            paused.set()
            resumed.wait(60)
        return result

    def run(function, wrapper):
        try:
            with connection.execute_wrapper(wrapper):
                function()
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        first_result = pool.submit(run, first, pause)
        try:
            assert paused.wait(30), f"No statement matched {pause_after!r}."
            second_result = pool.submit(run, second, lambda execute, *query: execute(*query))
            eventually(lambda: second_result.done() or count_blocked_sessions())
        finally:
            resumed.set()
        first_result.result()
        second_result.result()


def test_review_and_sync_of_one_run(world, azure, shop):
    """A second update of the run makes the review check the fleet's key when it commits."""
    shop.launch()
    world.work()
    azure.stop(shop.run_arm_id)
    leased = []
    Review.objects.update(due_at=timezone.now(), held_until=timezone.now())
    Review.hand_out(Review.objects.all(), slots=1, to=lambda *job: leased.extend(job))

    interleave(
        lambda: Review.work_on(*leased, reviews.perform),
        lambda: refresh.run(ResourceId(shop.run_arm_id)),
        pause_after='^UPDATE "runs_run"',
    )

    assert Run.objects.get().state in {"Stopping", "Stopped"}


def test_gate_approval_and_sync_of_recreated_run(world, azure, api, shop):
    run, gate = shop.at_gate()
    azure.recreate(shop.run_arm_id)

    interleave(
        lambda: api.post(f"gates/{gate['id']}/approve/"),
        lambda: refresh.runs(Fleet.objects.get()),
        pause_after='FROM "runs_run".* FOR (NO KEY )?UPDATE',
    )

    assert Gate.objects.get(pk=gate["id"]).decision == "approved"
    assert Run.objects.get(pk=run["id"]).gone_at


def test_transactions_request_readings_in_opposite_orders(world, shop):
    keys = {
        "clusters": readings.subscription_key(shop.arm_id),
        "members": shop.arm_id.lower(),
    }
    requested = Reading.objects.filter(kind__in=keys)
    requested.update(due_at=timezone.now() + timedelta(minutes=3))

    @transaction.atomic
    def request_readings(*kinds):
        for kind in kinds:
            readings.request(kind, [keys[kind]])

    interleave(
        lambda: request_readings("clusters", "members"),
        lambda: request_readings("members", "clusters"),
        pause_after='^UPDATE "mirror_reading"',
    )

    assert requested.filter(due_at__lte=timezone.now()).count() == 2


def test_request_for_locked_reading_is_not_lost(world, shop):
    reading = Reading.objects.filter(kind="members")

    @transaction.atomic
    def postpone_reading():
        reading.update(due_at=timezone.now() + timedelta(minutes=3))

    interleave(
        postpone_reading,
        transaction.atomic(lambda: readings.request("members", [shop.arm_id.lower()])),
        pause_after='^UPDATE "mirror_reading"',
    )

    assert reading.get().due_at <= timezone.now()
