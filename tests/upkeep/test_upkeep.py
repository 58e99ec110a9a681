from datetime import timedelta
from io import StringIO
from uuid import uuid4

import pytest
from celery import Celery
from django.core.management import CommandError, call_command
from django.db import OperationalError
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from apps.approvals.models import Ballot, Check
from apps.audit.models import Entry
from apps.clusters.upgrades import UPGRADE
from apps.incidents.models import Incident, Item
from apps.notifications.models import Delivery, Destination, Event
from apps.operations.models import Operation
from apps.upkeep import heartbeats
from apps.upkeep.models import Heartbeat
from fleetweb import beat
from tests.replay import SUBSCRIPTION

TOKEN = "a-token-for-prometheus"


def doctor():
    call_command("doctor", stdout=(output := StringIO()))
    return output.getvalue()


def failures():
    with pytest.raises(CommandError):
        call_command("doctor", stdout=(output := StringIO()))
    return "\n".join(line for line in output.getvalue().splitlines() if line.startswith("FAIL"))


def test_silent_workers_are_named_but_leave_the_web_ready(world, pages, client, shop):
    assert "Workers are down" not in pages.text("/sync/")
    assert client.get("/readyz", headers={"Host": "10.0.0.7"}).json()["workers"] == "ok"

    world.clock.shift(31)
    assert "not even a stop" in pages.text("/sync/")
    ready = client.get("/readyz")
    assert (ready.status_code, ready.json()["workers"]) == (200, "down")
    heartbeats.record(Heartbeat.Part.LIVE)
    assert "--queue inventory" in failures()


def test_without_a_database_the_web_is_alive_but_not_ready(client, monkeypatch):
    def refuse():
        raise OperationalError

    monkeypatch.setattr(heartbeats, "pulses", refuse)

    assert client.get("/readyz").status_code == 503
    assert client.get("/healthz").status_code == 200


def test_ticks_do_not_pile_up_while_no_worker_takes_them():
    with Celery(broker="memory://", set_as_current=False, fixups=[]) as app:
        app.conf.update(task_default_queue="live", task_ignore_result=True)
        scheduler = beat.Scheduler(app)
        entry = scheduler.add(name="tick", task="tick", schedule=1)
        for _ in range(beat.BACKLOG + 20):
            scheduler.apply_entry(entry, scheduler.producer)

        assert scheduler.producer.channel.queue_purge("live") == beat.BACKLOG


def test_a_subscription_has_a_status_page_for_those_who_may_see_it(world, api, pages, shop):
    [subscription] = api.all("subscriptions")
    url = f"/sync/{subscription['id']}/"
    world.azure.deny()
    world.sync()

    assert url in pages.text("/sync/")
    assert "Kubernetes versions" in pages.text(url)
    assert "Grant it Reader" in pages.text(url)
    assert "Kubernetes versions" not in world.pages("viewer", scope=shop.arm_id).text(url)
    world.pages("viewer", scope=f"/subscriptions/{uuid4()}").text(url, 404)
    assert api.all("sync", subscription=subscription["resource_id"].rpartition("/")[2])
    assert api.all("sync", subscription=uuid4()) == []


def test_metrics_need_their_token(world, client, shop, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = TOKEN
    assert client.get("/metrics", headers={"Authorization": "Bearer é"}).status_code == 401

    world.azure.fail("GET", "/updateRuns$", status=429)
    shop.at_gate()
    shop.launch(name="unsent", start=False)
    world.clock.shift(600)
    text = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).content.decode()
    found = {
        (sample.name.removeprefix("fleetweb_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert found["azure_calls_total", "read", "throttled"] == 1
    assert found["operations_pending", "runs"] == found["gates_open",] == 1
    assert found["gate_age_seconds",] >= 600
    assert found["sync_age_seconds", "fleets", shop.arm_id.split("/")[2]] >= 600
    assert sum(value for name, value in found.items() if name[0] == "clusters") == 4
    assert found["worker_up", "live"] == 0


def test_the_doctor_only_reads_and_names_the_fix(world, shop):
    assert "Fleet shop: Can run upgrades" in doctor()
    world.azure.deny()
    assert "Grant it Reader" in failures()
    world.azure.fail("GET", "^/subscriptions$", status=401)
    assert "az login" in failures()
    assert world.writes() == []


def test_the_doctor_weighs_each_role_by_itself(world, shop, shelf, settings):
    fleets = "Microsoft.ContainerService/fleets"
    shelf.put({"id": f"{SUBSCRIPTION}/resourceGroups/g/providers/{fleets}/shop"})
    roles = [{"actions": ["*/read"]}, {"actions": ["*"], "notActions": [f"{fleets}/GATES/*"]}]
    shelf.answers["/permissions"] = 200, {"value": roles}

    assert f"lacks {fleets}/gates/write. Run `az role assignment create" in failures()
    settings.READ_ONLY = True
    assert "Fleet shop" not in doctor()
    settings.READ_ONLY = False
    roles.append({"actions": [f"{fleets}/gates/write"]})
    assert "Can run upgrades" in doctor()


def test_a_key_is_rotated_through_its_fallback(world, shop, settings):
    Check.objects.create(name="Shop", kind="http", url="http://127.0.0.1:9")
    old, settings.SECRET_KEY = settings.SECRET_KEY, "another key"
    assert "check “Shop”" in failures()
    with pytest.raises(CommandError, match="No key opens"):
        call_command("rekey")

    settings.SECRET_KEY_FALLBACKS = [old]
    call_command("rekey")
    settings.SECRET_KEY_FALLBACKS = []
    assert Check.objects.get().url.reveal() == "http://127.0.0.1:9"


def test_routine_records_go_and_history_stays(world, shop):
    old = timezone.now() - timedelta(days=91)

    def operation(summary, **fields):
        fields = {"state": "done", "finished_at": old, "lane": 2, **fields}
        return Operation.objects.create(summary=summary, **fields)

    operation("routine")
    operation("routine batch", batch=uuid4(), state="failed")
    kept = [
        operation("recent", finished_at=timezone.now() - timedelta(days=89)),
        operation("of a run", topic="run:1"),
        operation("of a Nexus cluster", kind=UPGRADE),
        voted := operation("voted on"),
        batch := operation("voted on together", batch=uuid4()),
        stop := operation("of an incident"),
    ]
    for subject in (voted.pk, batch.batch):
        Ballot.objects.create(kind="operation", subject=subject, state="rejected")
    Item.objects.create(incident=Incident.objects.create(), operation=stop)
    destination = Destination.objects.create(name="ops", enabled=False)
    Delivery.objects.create(
        event=Event.objects.create(), destination=destination, state="done", finished_at=old
    )
    entry = Entry.objects.create(at=old)

    world.wait(hours=1)
    assert set(Operation.objects.all()) == set(kept)
    assert (Delivery.objects.count(), Event.objects.count()) == (0, 1)
    assert Entry.objects.filter(pk=entry.pk).exists()
