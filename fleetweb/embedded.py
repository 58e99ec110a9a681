"""Web server, Celery worker and beat in one process."""

import ctypes
import platform
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from celery.beat import Service
from celery.worker import state
from django.conf import settings
from django.core.management import CommandError
from django.core.wsgi import get_wsgi_application
from django.db import connection
from waitress.server import create_server

from fleetweb.celery import QUEUES, app
from fleetweb.environment import text
from fleetweb.signals import stop_on_signals

WEB_THREADS = 8
M_ARENA_MAX = -8


def run(port: int, *, announce: Callable[[str], None]) -> None:
    """Serve on loopback until Ctrl-C. With Redis, the worker and beat are other processes."""
    _share_one_heap()
    # SQLite gives up the interpreter at every row, and a page then waits this long for a worker.
    sys.setswitchinterval(0.0005)
    try:
        server = create_server(
            get_wsgi_application(),
            host="127.0.0.1",
            port=port,
            threads=WEB_THREADS,
            connection_limit=1000,
            # Waitress takes in a whole body before we can refuse it in our own words.
            max_request_body_size=20 * settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
            # Django reads a proxy's headers, and only where the settings name a proxy.
            clear_untrusted_proxy_headers=False,
        )
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on port {port}: {error}. Try --port.") from error
    url = f"http://127.0.0.1:{server.effective_port}"  # type: ignore[union-attr]
    if not text("FLEETWEB_URL"):  # So that links in notifications have the right port.
        settings.PUBLIC_URL = url
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        stop_on_signals()
        if not settings.REDIS_URL:
            stack.enter_context(_worker())
            stack.enter_context(_beat())
        announce(url)
        connection.close()
        server.run()


def _share_one_heap() -> None:
    """glibc would give threads heaps of their own, and each keeps what a large reply took."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


@contextmanager
def _worker() -> Iterator[None]:
    worker = app.WorkController(
        pool="threads",
        concurrency=settings.WORKER_THREADS,
        queues=QUEUES,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    thread = threading.Thread(target=worker.start, name="worker", daemon=True)
    thread.start()
    try:
        yield
    finally:
        state.should_stop = 0  # An exit code. Tasks under way finish first.
        thread.join(timeout=35)


@contextmanager
def _beat() -> Iterator[None]:
    beat = Service(app, max_interval=1, scheduler_cls=app.conf.beat_scheduler)
    threading.Thread(target=beat.start, name="beat", daemon=True).start()
    try:
        yield
    finally:
        beat.stop(wait=True)
