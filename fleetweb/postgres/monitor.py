"""A circuit breaker for PostgreSQL, shared by all threads of a process.

The pool only reports that it timed out. A direct connection attempt, the probe, tells at once
whether the server is down and why.
"""

import re
import threading
import time
from typing import Any

import psycopg

# A server that accepted a connection or answered a ping this recently is not probed.
SUCCESS_TTL_SECONDS = 1.0
# After a probe that took this long to fail, callers no longer wait for the whole of the next one,
SLOW_FAILURE_SECONDS = 2.0
# but only until this long after it started.
RECOVERY_WAIT_SECONDS = 0.5
# The server is up, and pooled connections still work. libpq gives no SQLSTATE at connection time.
CONNECTION_LIMIT = re.compile(r"too many (clients|connections)|connection slots are reserved")


class ServerMonitor:
    def __init__(self) -> None:
        self.connection_params: dict[str, Any] = {}
        # The error of the last probe, or None if the server is believed to be up.
        self.error: psycopg.Error | None = None
        self._success_time = float("-inf")
        self._failed_slowly = False
        self._lock = threading.Lock()
        self._probe: threading.Thread | None = None
        self._probe_start_time = 0.0

    def record_success(self) -> None:
        self._success_time = time.monotonic()

    def record_failure(self) -> None:
        self._success_time = float("-inf")

    def probe_server(self) -> psycopg.Error | None:
        """Return why the server cannot be reached, or None. Concurrent callers share one probe."""
        if not self.error and time.monotonic() < self._success_time + SUCCESS_TTL_SECONDS:
            return None
        with self._lock:
            if not (self._probe and self._probe.is_alive()):
                self._probe = threading.Thread(target=self._connect, name="probe", daemon=True)
                self._probe_start_time = time.monotonic()
                self._probe.start()
            probe, deadline = self._probe, self._probe_start_time + RECOVERY_WAIT_SECONDS
        probe.join(max(0, deadline - time.monotonic()) if self._failed_slowly else None)
        return self.error

    def require_server(self) -> None:
        if error := self.probe_server():
            raise psycopg.OperationalError(str(error))

    def _connect(self) -> None:
        try:
            psycopg.connect(**self.connection_params).close()
        except psycopg.Error as error:
            if not CONNECTION_LIMIT.search(str(error)):
                duration = time.monotonic() - self._probe_start_time
                self.error, self._failed_slowly = error, duration >= SLOW_FAILURE_SECONDS
                return
        self.record_success()
        self.error, self._failed_slowly = None, False


monitor = ServerMonitor()
