import contextlib
import signal
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from django.core.management import CommandError
from django.utils import timezone

from apps.simulator.demo import demo_estate
from apps.simulator.server import serve
from fleetweb.management.base import FleetwebCommand
from fleetweb.signals import stop_on_signals

MOST_CLUSTERS = 50_000


def add_estate_size(parser: ArgumentParser) -> None:
    def clusters(text: str) -> int:
        if not 1 <= int(text) <= MOST_CLUSTERS:
            raise ArgumentTypeError(f"give a number from 1 to {MOST_CLUSTERS:,}")
        return int(text)

    parser.add_argument("--clusters", type=clusters, default=120)


class Command(FleetwebCommand):
    help = "Run the Azure simulator alone."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8001)
        add_estate_size(parser)

    def handle(self, *, port: int, clusters: int, **options: Any) -> None:
        stop_on_signals()
        simulator = demo_estate(timezone.now, clusters=clusters)
        try:
            with serve(simulator, port=port) as url, contextlib.suppress(KeyboardInterrupt):
                self.say(f"The simulator is ready: FLEETWEB_AZURE_ENDPOINT={url}")
                signal.pause()
        except OSError as error:
            raise CommandError(f"Cannot listen on port {port}: {error}. Try --port.") from error
