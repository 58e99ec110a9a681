from typing import Any

from fleetweb.celery import app
from fleetweb.management.base import FleetwebCommand


class Command(FleetwebCommand):
    help = "Wake the workers in production. One is enough, and a second does no harm."

    def handle(self, **options: Any) -> None:
        self.say("Beat is starting")
        app.start(["--quiet", "beat"])
