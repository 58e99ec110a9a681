from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.utils import timezone

from apps.accounts.models import Role
from apps.accounts.services import add_user
from apps.approvals.models import Policy
from apps.freezes.demo import add_sample_freeze
from apps.notifications.demo import demo_destinations
from apps.simulator.app import Simulator
from apps.simulator.demo import demo_estate
from apps.simulator.server import serve
from fleetweb import embedded
from fleetweb.management.base import FleetwebCommand
from fleetweb.management.commands.simulator import add_estate_size


class Command(FleetwebCommand):
    help = "Run fleetweb against a simulated estate. Nothing is kept, and Azure is not touched."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        add_estate_size(parser)

    def handle(self, *, port: int, clusters: int, **options: Any) -> None:
        admin, *_ = [add_user(name=role.value, role=role) for role in reversed(Role)]
        azure = demo_estate(timezone.now, clusters=clusters)
        _add_sample_policies(azure)
        add_sample_freeze(admin)
        with serve(azure) as endpoint, demo_destinations(admin):
            settings.AZURE_ENDPOINT, settings.DEMO = endpoint, True
            embedded.run(
                port, announce=lambda url: self.say(f"The demo is at {url} (Ctrl-C stops it)")
            )


def _add_sample_policies(azure: Simulator) -> None:
    """Stored directly, because their fleets have not been synced yet."""
    with azure.present() as estate:
        keys = {fleet.name: key for key, fleet in estate.fleets.items()}
    Policy.objects.create(name="Retail change board", scope=keys["kiosks"], approve_start=True)
    Policy.objects.create(
        name="Payments change board",
        scope=keys["payments"],
        stage="production",
        needs_ticket=True,
        needs_verified=True,
        needs_no_blocker=True,
        instructions="Check that card authorisations in staging are at their usual rate.",
    )
