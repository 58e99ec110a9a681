"""Concurrent workers and Azure latency on the test clock, without real waiting.

Each task runs in a greenlet that is suspended for the latency of each Azure request, so beat and
the other tasks run meanwhile, in a deterministic order.
"""

import heapq
import time
from itertools import count
from urllib.parse import urlsplit

import pytest
from greenlet import getcurrent, greenlet

from apps.gateway.client import Checkpoint


class Worker(greenlet):
    pass


class SimulatedWorkers:
    def __init__(self, world):
        self.world = world
        # Returns the seconds that a request for a lower-case URL path takes.
        self.get_latency = lambda path: 0
        # Returns the seconds that a task computes for, given its name and arguments.
        self.get_task_duration = lambda name, arguments: 0
        self.elapsed = 0.0
        self.suspended = []
        self._sequence = count()

    def run(self, seconds, until=lambda: False):
        """Run beat every second. Return the seconds that passed before `until` held, or None."""
        for second in range(seconds):
            if until():
                return second
            self.world.beat()
            end = self.elapsed + 1
            self._start_queued_tasks()
            while self.suspended and self.suspended[0][0] <= end:
                resume_at, _, worker = heapq.heappop(self.suspended)
                self._advance_to(resume_at)
                worker.switch()
                self._start_queued_tasks()
            self._advance_to(end)
        return seconds if until() else None

    def sleep(self, seconds):
        if seconds and isinstance(worker := getcurrent(), Worker):
            heapq.heappush(self.suspended, (self.elapsed + seconds, next(self._sequence), worker))
            worker.parent.switch()

    def kill_all(self):
        """End every task in progress, as the death of the worker process does."""
        while self.suspended:
            self.suspended.pop()[2].throw()

    def _start_queued_tasks(self):
        while self.world.queue:
            Worker(self._run_task).switch(*self.world.queue.popleft())

    def _run_task(self, task, arguments):
        self.sleep(self.get_task_duration(task.name, arguments))
        task(*arguments)

    def _advance_to(self, elapsed):
        self.world.clock.shift(elapsed - self.elapsed)
        self.elapsed = elapsed


@pytest.fixture
def workers(world, monkeypatch):
    simulated, send = SimulatedWorkers(world), Checkpoint.send

    def send_with_latency(checkpoint, request):
        response = send(checkpoint, request)
        simulated.sleep(simulated.get_latency(urlsplit(request.http_request.url).path.lower()))
        return response

    monkeypatch.setattr(Checkpoint, "send", send_with_latency)
    # Stop the clock, so that a slow machine adds no simulated time.
    world.clock.move_to(time.time(), tick=False)
    yield simulated
    simulated.kill_all()
