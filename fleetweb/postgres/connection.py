import time
from typing import Any

import psycopg
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout

from fleetweb.postgres.monitor import monitor

# A query that gets no data for this long makes the monitor probe the server.
STALL_SECONDS = 1.0


class MonitoredConnection(psycopg.Connection[Any]):
    """Abandons a query when the server stops responding. A slow query is not affected."""

    def wait[T](self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._abort_if_unresponsive(gen), *args, **kwargs)

    def _abort_if_unresponsive[T](self, operation: PQGen[T]) -> PQGen[T]:
        """psycopg resumes `operation` periodically, with a false value if no I/O is ready."""
        deadline = time.monotonic() + STALL_SECONDS
        try:
            events = next(operation)
            while True:
                ready = yield events
                if not ready and time.monotonic() >= deadline:
                    if isinstance(monitor.probe_server(), ConnectionTimeout):
                        self.pgconn.finish()
                        raise psycopg.OperationalError("the server stopped responding")
                    deadline = time.monotonic() + STALL_SECONDS
                events = operation.send(ready)
        except StopIteration as stop:
            result: T = stop.value
            return result
