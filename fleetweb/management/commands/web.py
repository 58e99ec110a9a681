import os
import sys
from argparse import ArgumentParser
from typing import Any

from fleetweb.embedded import WEB_THREADS
from fleetweb.management.base import FleetwebCommand, positive


class Command(FleetwebCommand):
    help = "Serve pages and the API in production, with granian."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=positive, default=8000)
        parser.add_argument("--processes", type=positive, default=2)

    def handle(self, *, host: str, port: int, processes: int, **options: Any) -> None:
        self.say(f"fleetweb is starting at http://{host}:{port}")
        granian = [
            *(sys.executable, "-m", "granian", "--interface=wsgi", "--http=1", "--no-ws"),
            *(f"--host={host}", f"--port={port}", f"--workers={processes}"),
            *(f"--blocking-threads={WEB_THREADS}", "--log-level=error"),
            *("--respawn-failed-workers", "--workers-kill-timeout=20"),
        ]
        # A fresh process, because granian's workers must not inherit our database pool.
        os.execv(sys.executable, [*granian, "fleetweb.wsgi:application"])
