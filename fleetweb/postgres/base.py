import threading
import time
from typing import Any

from django.db.backends.postgresql import base
from psycopg import OperationalError
from psycopg_pool import PoolTimeout

from fleetweb.postgres.connection import MonitoredConnection
from fleetweb.postgres.monitor import monitor

# How long a thread waits for a connection while the server is up and the pool is exhausted.
CHECKOUT_TIMEOUT_SECONDS = 10
POOL_POLL_SECONDS = 0.1

# Only one thread polls the pool, so the others keep their order across polls.
_checkout_lock = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if pool_options := self.settings_dict["OPTIONS"].get("pool"):
            pool_options.update(connection_class=MonitoredConnection, timeout=POOL_POLL_SECONDS)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """A restart kills the whole pool, and the pool's own check sleeps after each dead one."""
        if (pool := self.pool) is None:
            return super().get_new_connection(conn_params)
        monitor.connection_params = conn_params
        if monitor.error:
            monitor.require_server()
        while True:
            connection = self._check_out_connection(conn_params)
            try:
                pool.check_connection(connection)
            except OperationalError:
                connection.close()
                pool.putconn(connection)
                monitor.record_failure()
                monitor.require_server()
            else:
                monitor.record_success()
                return connection

    def _check_out_connection(self, conn_params: dict[str, Any]) -> Any:
        deadline = time.monotonic() + CHECKOUT_TIMEOUT_SECONDS
        if _checkout_lock.acquire(timeout=CHECKOUT_TIMEOUT_SECONDS):
            try:
                while True:
                    if monitor.error:
                        monitor.require_server()
                    try:
                        return super().get_new_connection(conn_params)
                    except PoolTimeout:
                        monitor.require_server()
                    if time.monotonic() >= deadline:
                        break
            finally:
                _checkout_lock.release()
        raise PoolTimeout(f"no connection became free in {CHECKOUT_TIMEOUT_SECONDS} s")
