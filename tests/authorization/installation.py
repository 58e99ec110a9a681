"""One fleetweb with its workers, clock and simulator, which can be reset between sequences."""

import io
import logging
from collections import deque
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from unittest import mock
from urllib.parse import urlsplit

import requests
import time_machine
import urllib3
from celery.app.task import Task
from django.conf import settings
from django.core.cache import caches
from django.db import transaction
from django.utils import timezone
from rest_framework.test import APIClient
from werkzeug.test import EnvironBuilder, run_wsgi_app
from werkzeug.wrappers import Response

from apps.accounts.models import Grant, User
from apps.accounts.services import issue_token
from apps.approvals.models import Ballot
from apps.campaigns.models import Step
from apps.operations.models import Operation
from apps.planning.forecast import chance
from apps.sync import tasks as sync_tasks
from fleetweb.celery import app
from tests.authorization.estate import ROLES, SERVICE_ACCOUNT, Estate
from tests.replay import served

START_TIME = datetime(2027, 1, 4, 9, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)
TICK_SECONDS = 3
MAX_TICKS = 8
MAX_TASKS_PER_TICK = 200
# These tasks send nothing to Azure, and would only cost time.
OMITTED_TASKS = ("apps.alerts.", "apps.notifications.", "apps.upkeep.")


class SimulatorAdapter(requests.adapters.HTTPAdapter):
    """Calls the simulator without a socket, and gives each request a time of its own."""

    def __init__(self, installation):
        super().__init__()
        self.installation = installation

    def send(self, request, **_):
        url = urlsplit(request.url)
        environ = EnvironBuilder(
            url.path,
            f"{url.scheme}://{url.netloc}",
            url.query,
            request.method,
            headers=dict(request.headers),
            data=request.body,
        ).get_environ()
        self.installation.clock.shift(MILLISECOND)
        chunks, status, headers = run_wsgi_app(self.installation.estate.simulator, environ)
        self.installation.clock.shift(MILLISECOND)
        body = io.BytesIO(b"".join(chunks))
        raw = urllib3.HTTPResponse(body, dict(headers), int(status[:3]), preload_content=False)
        return self.build_response(request, raw)


class Installation:
    def __init__(self, clock):
        self.clock = clock
        self.queue = deque()
        self.estate = Estate(timezone.now)
        self.client = APIClient()
        self.is_healthy, self.passed_probes, self.health_url = True, [], ""
        # Reviews compute forecasts and outcomes. They are slow, and only a catch-up needs them.
        self.runs_reviews = False
        self.tokens, self.synced_at = {}, START_TIME

    def answer_probe(self, environ, start_response):
        if self.is_healthy:
            self.passed_probes.append(timezone.now())
        return Response("", 200 if self.is_healthy else 503)(environ, start_response)

    def populate_database(self):
        for name, role in ROLES.items():
            user = User.objects.create(username=name, is_service=name == SERVICE_ACCOUNT)
            Grant.objects.create(user=user, role=role)
            self.tokens[name] = issue_token(user=user)
        for _ in range(3):
            self.run_tick()
        self.synced_at = timezone.now()

    @contextmanager
    def isolate_sequence(self):
        """Start from the populated state, and roll the database back afterwards."""
        self.clock.move_to(START_TIME)
        self.estate = Estate(timezone.now)
        self.clock.move_to(self.synced_at)
        self.queue.clear()
        self.is_healthy, self.passed_probes, self.runs_reviews = True, [], False
        for cache in caches.all():
            cache.clear()
        with transaction.atomic():
            try:
                yield
            finally:
                transaction.set_rollback(True)

    def enqueue_tasks(self):
        self.clock.shift(MILLISECOND)
        for entry in app.conf.beat_schedule.values():
            if not entry["task"].startswith(OMITTED_TASKS):
                app.tasks[entry["task"]]()

    def run_tasks(self, limit=MAX_TASKS_PER_TICK):
        for _ in range(limit):
            if not self.queue:
                break
            task, arguments = self.queue.popleft()
            self.clock.shift(MILLISECOND)
            task(*arguments)

    def run_tick(self):
        self.enqueue_tasks()
        self.run_tasks()
        self.clock.shift(TICK_SECONDS)

    def run_until_pending(self):
        """Run task after task, and stop as soon as an operation is waiting for a worker."""
        operations = Operation.objects.filter(state="pending", held=False)
        for _ in range(2):
            self.enqueue_tasks()
            while self.queue and not operations.exists():
                self.run_tasks(1)
            if operations.exists():
                break
            self.clock.shift(TICK_SECONDS)

    def run_until_idle(self):
        """Tick until no operation is due soon and no campaign is about to launch a step."""
        for _ in range(MAX_TICKS):
            self.run_tick()
            now = timezone.now()
            operations = Operation.objects.filter(state="pending", held_until__lte=now)
            steps = Step.objects.filter(
                state="planned",
                campaign__state="running",
                released_at__gt=now - timedelta(seconds=3 * TICK_SECONDS),
            )
            unchecked = Ballot.objects.filter(state="open", results={}).exclude(
                policies__checks=None
            )
            if not (operations.exists() or steps.exists() or unchecked.exists()):
                break


@contextmanager
def create_installation():
    """The caller provides the test database."""
    with ExitStack() as stack:
        installation = Installation(
            stack.enter_context(time_machine.travel(START_TIME, tick=False))
        )
        adapter, get_adapter = SimulatorAdapter(installation), requests.Session.get_adapter

        def select_adapter(session, url):
            is_azure = url.startswith(f"{settings.AZURE_ENDPOINT}/")
            return adapter if is_azure else get_adapter(session, url)

        def enqueue_task(task, args=(), *_, **__):
            installation.queue.append((task, args))

        def skip_unless_reviewing(function):
            return lambda: function() if installation.runs_reviews else None

        for name in ("_hand_out_reviews", "_reschedule_abandoned_reviews"):
            replacement = skip_unless_reviewing(getattr(sync_tasks, name))
            stack.enter_context(mock.patch.object(sync_tasks, name, replacement))

        stack.enter_context(mock.patch.object(requests.Session, "get_adapter", select_adapter))
        stack.enter_context(mock.patch.object(Task, "apply_async", enqueue_task))
        # Delayed workers let leases expire, and each expiry logs a warning.
        logging.disable(logging.WARNING)
        stack.callback(logging.disable, logging.NOTSET)
        # Forecasts have no part in authorization.
        stack.enter_context(mock.patch.object(chance, "MOST", chance.FEWEST))
        port = stack.enter_context(served(installation.answer_probe))
        installation.health_url = f"http://127.0.0.1:{port}/health"
        installation.populate_database()
        yield installation
