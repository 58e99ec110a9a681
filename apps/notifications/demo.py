"""Destinations for the demo, whose messages never leave the machine."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from apps.accounts.models import User
from apps.notifications import services
from apps.notifications.models import Destination, Kind


class _Sink(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """The list of deliveries is the log."""


@contextmanager
def demo_destinations(admin: User) -> Iterator[None]:
    """Adds two webhooks, and answers them on loopback until the block ends."""
    routes: list[services.Values] = [
        {"name": "Platform team"},
        {
            "name": "Payments on-call",
            "owners": ["payments-sre"],
            "kinds": [Kind.GATE_WAITING, Kind.FAILURE, Kind.STALL, Kind.INCIDENT],
        },
    ]
    with ThreadingHTTPServer(("127.0.0.1", 0), _Sink) as server:
        for route in routes:
            route["url"] = f"http://127.0.0.1:{server.server_port}/"
            services.add(actor=admin, type=Destination.Type.WEBHOOK, **route)
        threading.Thread(target=server.serve_forever, name="demo-receiver", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
