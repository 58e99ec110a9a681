from argparse import ArgumentParser
from typing import Any

from celery.signals import heartbeat_sent
from django.conf import settings

from fleetweb.celery import QUEUES, app
from fleetweb.management.base import FleetwebCommand


class Command(FleetwebCommand):
    help = "Do the background work in production. Run as many as you like."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--queue", choices=QUEUES, help="Default: both.")

    def handle(self, *, queue: str | None, **options: Any) -> None:
        queues = [queue] if queue else QUEUES
        heartbeat_sent.connect(lambda **_: settings.ALIVE_FILE.touch(), weak=False)
        self.say(f"The worker is starting on {' and '.join(queues)}")
        app.worker_main(
            [
                *("--quiet", "worker", "--pool=threads"),
                f"--concurrency={settings.WORKER_THREADS}",
                *(f"--queues={','.join(queues)}", "--without-gossip", "--without-mingle"),
            ]
        )
