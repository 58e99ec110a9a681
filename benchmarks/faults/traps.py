"""A simulator that lets something happen at an exact moment of a write."""

import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from random import Random
from wsgiref.types import StartResponse, WSGIEnvironment

from waitress.channel import ClientDisconnected

from apps.simulator.app import Simulator
from benchmarks.faults.latency import Delay, sample_delay

# The write is on its way; Azure has acted but not answered; fleetweb is reading the result.
BEFORE, DURING, AFTER = PHASES = ("before", "during", "after")


@dataclass(slots=True)
class Trap:
    method: str
    path: str
    phase: str
    spring: Callable[[], object]
    # Whether the write (before) or its answer (during) is lost.
    cuts: bool
    met: bool = False


class TrappedSimulator(Simulator):
    def __init__(self, latency_seed: str | None = None) -> None:
        """Without `latency_seed`, every reply is immediate."""
        super().__init__(
            lambda: datetime.now(UTC),
            page_size=2,
            start_delay=timedelta(seconds=2),
            operation_duration=timedelta(seconds=3),
            log_size=200_000,
        )
        self.traps: dict[str, Trap] = {}  # By subscription.
        self.delays: list[Delay] = []
        # By subscription: the monotonic time at which its latest very slow reply is sent.
        self.outlier_ends_at: dict[str, float] = {}
        self._random = None if latency_seed is None else Random(latency_seed)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if self._random is None:
            return self._respond_with_trap(environ, start_response)
        self.delays.append(delay := sample_delay(self._random))
        if delay.is_outlier:
            ends_at = time.monotonic() + delay.request_seconds + delay.reply_seconds
            self.outlier_ends_at[_get_subscription(environ)] = ends_at
        self.closing.wait(delay.request_seconds)
        response = self._respond_with_trap(environ, start_response)
        self.closing.wait(delay.reply_seconds)
        return response

    def _respond_with_trap(
        self, environ: WSGIEnvironment, start_response: StartResponse
    ) -> Iterable[bytes]:
        method, path = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        trap = self.traps.get(_get_subscription(environ))
        if trap and trap.met and trap.phase == AFTER and method == "GET":
            trap.spring()
        if not trap or trap.met or method != trap.method or not re.search(trap.path, path, re.I):
            return super().__call__(environ, start_response)
        if trap.phase == BEFORE:
            trap.met = True
            _spring(trap)
        answer = super().__call__(environ, start_response)
        trap.met = True
        if trap.phase == DURING:
            _spring(trap)
        return answer


def _get_subscription(environ: WSGIEnvironment) -> str:
    return f"{environ['PATH_INFO']}//".split("/")[2]


def _spring(trap: Trap) -> None:
    trap.spring()
    if trap.cuts:
        raise ClientDisconnected
