"""Serving a simulator on loopback."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from apps.simulator.app import Simulator

HOST = "127.0.0.1"


@contextmanager
def serve(simulator: Simulator, port: int = 0, threads: int = 128) -> Iterator[str]:
    """Yield the base URL. Port 0 takes any free one."""
    sockets: dict[int, Any] = {}
    simulator.closing.clear()
    server: Any = create_server(
        simulator,
        sockets,
        host=HOST,
        port=port,
        threads=threads,
        connection_limit=1000,
        asyncore_use_poll=True,
    )
    thread = Thread(target=server.run, name="simulator", daemon=True)
    thread.start()
    try:
        yield f"http://{HOST}:{server.effective_port}"
    finally:
        simulator.closing.set()
        server.task_dispatcher.shutdown()
        # The loop ends once it has no sockets, and only its own thread may close them.
        server.trigger.pull_trigger(lambda: wasyncore.close_all(sockets))
        thread.join()
