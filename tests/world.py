"""fleetweb and a simulated Azure, with the clock and the workers in the test's hands."""

from collections import deque
from datetime import timedelta
from itertools import count

from django.test import Client
from django.utils import timezone
from rest_framework.test import APIClient

from apps.accounts.models import Grant, User
from apps.accounts.services import issue_token
from apps.mirror.models import Reading
from fleetweb.celery import app


class Api:
    """The API as one user. Paths are relative to /api/v1/; each call checks its status."""

    def __init__(self, user):
        self.user = user
        self.client = APIClient(headers={"Authorization": f"Bearer {issue_token(user=user)}"})

    def call(self, method, path, body, status):
        response = getattr(self.client, method)(f"/api/v1/{path}", body)
        assert response.status_code == status, response.content
        is_json = response.get("Content-Type", "").startswith("application/json")
        return response.json() if is_json else response.content.decode()

    def get(self, path, status=200, **query):
        return self.call("get", path, query, status)

    def post(self, path, status=202, **body):
        return self.call("post", path, body, status)

    def patch(self, path, status=202, **body):
        return self.call("patch", path, body, status)

    def put(self, path, status=202, **body):
        return self.call("put", path, body, status)

    def delete(self, path, status=202, **body):
        return self.call("delete", path, body, status)

    def all(self, collection, **query):
        return self.get(f"{collection}/", page_size=1000, **query)["results"]

    def one(self, collection, **query):
        [found] = self.all(collection, **query)
        return found

    def refusal(self, path, status=409, method="post", **body):
        errors = self.call(method, path, body, status)["errors"]
        return " ".join(f"{error['attr'] or ''} {error['detail']}".strip() for error in errors)


class Pages(Client):
    """A signed-in browser without JavaScript."""

    def text(self, url, status=200, **options):
        response = self.get(url, **options)
        assert response.status_code == status, response.content
        return response.content.decode()


class World:
    def __init__(self, azure, clock):
        self.azure = azure
        self.clock = clock
        self.queue = deque()  # The broker: (task, arguments) pairs.
        self._numbers = count(1)

    def user(self, role="admin", scope="", name=""):
        user = User.objects.create(username=name or f"{role}{next(self._numbers)}")
        Grant.objects.create(user=user, role=role, scope=scope.lower())
        return user

    def api(self, role="admin", **who):
        return Api(self.user(role, **who))

    def pages(self, role="admin", **who):
        client = Pages()
        client.user = self.user(role, **who)
        client.force_login(client.user)
        return client

    def beat(self):
        """Run what beat schedules once, leaving the tasks that it hands out in the queue."""
        for entry in app.conf.beat_schedule.values():
            app.tasks[entry["task"]]()

    def drain(self):
        while self.queue:
            task, arguments = self.queue.popleft()
            task(*arguments)

    def work(self, seconds=5, step=1):
        """Let beat and the workers run while this much time passes."""
        for _ in range(0, seconds, step):
            self.beat()
            self.drain()
            self.clock.shift(step)

    def wait(self, **duration):
        """Jump ahead with the workers idle, then let them catch up."""
        self.clock.shift(timedelta(**duration))
        self.work()

    def sync(self):
        """Read everything now."""
        self.clock.shift(1)
        Reading.objects.update(due_at=timezone.now(), held_until=timezone.now())
        self.work(1)

    def writes(self, ending="", method=None):
        """The writes that Azure applied, by how their path ends."""
        return [
            request
            for request in self.azure.requests
            if request.applied
            and request.path.lower().endswith(ending.lower())
            and method in (None, request.method)
        ]
