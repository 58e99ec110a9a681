from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from apps.accounts.models import User
from apps.accounts.services import COMMAND_LINE, issue_token
from fleetweb.management.base import FleetwebCommand


class Command(FleetwebCommand):
    help = "Print a new API token for a user."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--label", default=COMMAND_LINE, help="The token's name in lists.")
        parser.add_argument("--days", type=int, help="Default: it does not expire.")

    def handle(self, *, name: str, label: str, days: int | None, **options: Any) -> None:
        user = User.objects.filter(username__iexact=name, is_active=True).first()
        if user is None:
            raise CommandError(f"There is no user named {name}. Add one with `fleetweb adduser`.")
        self.say(issue_token(user=user, name=label, days=days))
