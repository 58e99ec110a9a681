"""The demo database that every later version must be able to open.

`python -m tests.upkeep.demo_database` makes it afresh. Do that only after squashing
migrations: its worth is in being old.
"""

import os
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import django
import time_machine

BACKUP = Path(__file__).with_name("demo.backup.gz")
KEY = "the-public-key-of-the-demo-database-0123456789abcdef"
CHECK_SECRET = "Bearer demo-check"
DESTINATION_URL = "http://127.0.0.1:9/demo-hook"


def fill(world):

    world.sync()
    ada, bo = world.api("admin", name="ada"), world.api("approver", name="bo")
    [fleet] = ada.all("fleets", name="shop")
    check = {"kind": "http", "url": "http://127.0.0.1:9/", "authorization": CHECK_SECRET}
    ada.post("checks/", 201, name="Shop", **check)
    ada.post("destinations/", 201, name="Ops", type="webhook", url=DESTINATION_URL)
    ada.post("policies/", 201, name="Production", scope=fleet["resource_id"], stage="prod")
    gone = ada.post("policies/", 201, name="Deleted", scope=fleet["resource_id"], stage="canary")
    ada.delete(f"policies/{gone['id']}/", 204)

    strategy = ada.one("strategies", fleet=fleet["id"])["id"]
    run = {"fleet": fleet["id"], "upgrade_type": "Full", "kubernetes_version": "1.36.3"}
    launched = ada.post("runs/", name="spring", strategy=strategy, start=True, **run)
    world.work()
    world.wait(minutes=31)
    gate = ada.one("gates", run=launched["id"])
    bo.post(f"gates/{gate['id']}/approve/", comment="Looks good ✓")

    [idle] = ada.all("fleets", name="idle")
    plan = {"kubernetes_version": "1.36.3", "deadline": "2027-06-01", "name": "Summer"}
    plan["fleets"] = [{"fleet": idle["id"], "strategy": ada.one("strategies", name="all")["id"]}]
    campaign = ada.post("campaigns/", 201, **plan)
    world.work()
    ada.post(f"campaigns/{campaign['id']}/start/")
    ada.post("runs/", name="unsent", **run)


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from celery.app.task import Task
    from django.conf import settings
    from django.core.management import call_command
    from django.utils import timezone

    from apps.simulator.demo import demo_estate
    from apps.simulator.server import serve
    from fleetweb.celery import app
    from tests.estates import MEMBERS, STAGES
    from tests.world import World

    settings.SECRET_KEY, settings.ALLOWED_HOSTS = KEY, ["testserver"]
    call_command("migrate", verbosity=0)
    app.loader.import_default_modules()
    with time_machine.travel(datetime(2027, 1, 4, 9, tzinfo=UTC)) as clock:
        azure = demo_estate(timezone.now, clusters=20)
        shop, idle = azure.add_fleet("shop"), azure.add_fleet("idle")
        for name, group in MEMBERS.items():
            azure.add_member(shop, azure.add_cluster(name), group)
        azure.add_strategy(shop, "staged", STAGES)
        azure.add_member(idle, azure.add_cluster("spare"), "canary")
        azure.add_strategy(idle, "all", STAGES[:1])
        world = World(azure, clock)

        def enqueue(task, args=(), *_, **__):
            world.queue.append((task, args))

        with serve(azure) as settings.AZURE_ENDPOINT, patch.object(Task, "apply_async", enqueue):
            fill(world)
        BACKUP.unlink(missing_ok=True)
        call_command("backup", BACKUP)


if __name__ == "__main__":
    main()
