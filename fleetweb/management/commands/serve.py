from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.urls import reverse

from apps.accounts.services import issue_setup_link
from fleetweb import embedded
from fleetweb.management.base import FleetwebCommand


class Command(FleetwebCommand):
    help = "Run fleetweb against Azure."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--read-only", action="store_true", help="send no write to Azure")

    def handle(self, *, port: int, read_only: bool, **options: Any) -> None:
        if read_only and settings.REDIS_URL and not settings.READ_ONLY:
            raise CommandError(
                "With REDIS_URL the workers are other processes, which --read-only cannot reach. "
                "Set FLEETWEB_READ_ONLY=true for all of them."
            )
        settings.READ_ONLY |= read_only
        embedded.run(port, announce=self.announce)

    def announce(self, url: str) -> None:
        self.say(f"fleetweb is at {url}{' (read-only)' if settings.READ_ONLY else ''}")
        if secret := issue_setup_link():
            self.say(
                f"Create the admin with this one-time link: {url}{reverse('setup', args=[secret])}"
            )
