import os
from datetime import UTC, datetime

import pytest
import time_machine
from celery.app.task import Task
from django.core.cache import caches
from django.utils import timezone

from apps.simulator.app import Simulator
from apps.simulator.server import serve
from fleetweb.celery import app
from tests.replay import Shelf, served
from tests.world import World

MONDAY = datetime(2027, 1, 4, 9, tzinfo=UTC)

pytest_plugins = ["tests.estates", "tests.processes", "tests.servers"]


@pytest.fixture(scope="session")
def tasks(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():  # Celery runs the system checks, which query the database.
        app.loader.import_default_modules()


@pytest.fixture
def world(db, tasks, request, settings, monkeypatch):
    """Mark a test with `@pytest.mark.azure(page_size=2)` to set the simulator's options."""
    marker = request.node.get_closest_marker("azure")
    for cache in caches.all():
        cache.clear()
    with time_machine.travel(MONDAY, tick=True) as clock:
        world = World(Simulator(timezone.now, **(marker.kwargs if marker else {})), clock)
        monkeypatch.setattr(
            Task, "apply_async", lambda task, args=(), *_, **__: world.queue.append((task, args))
        )
        with serve(world.azure, threads=4) as settings.AZURE_ENDPOINT:
            yield world


@pytest.fixture
def azure(world):
    return world.azure


@pytest.fixture
def shelf(world, settings):
    """Points fleetweb at fixed documents instead of the simulator."""
    shelf = Shelf()
    with served(shelf) as port:
        settings.AZURE_ENDPOINT = f"http://127.0.0.1:{port}"
        yield shelf


@pytest.fixture
def api(world):
    return world.api("admin", name="ada")


@pytest.fixture
def pages(world):
    return world.pages("admin", name="pat")


@pytest.fixture(autouse=True)
def nothing_unexpected_is_logged(caplog):
    """Workers log an unexpected error and carry on, which must not pass for success here."""
    yield
    errors = [each for each in caplog.get_records("call") if each.exc_info]
    assert not [each.exc_text or each.exc_info for each in errors if each.name.startswith("apps.")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Where FLEETWEB_TEST_REQUIRE names it, a missing program is a failure, not a skip."""
    report = yield
    required = filter(None, os.environ.get("FLEETWEB_TEST_REQUIRE", "").split(","))
    if report.skipped and any(f"missing: {name}" in str(report.longrepr) for name in required):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report
