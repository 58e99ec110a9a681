import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.core.management import CommandError

from apps.accounts.models import Role
from apps.accounts.services import add_user
from fleetweb.management.base import FleetwebCommand


class Command(FleetwebCommand):
    help = "Add a user. Without a terminal it sets no password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", required=True, choices=Role.values)
        parser.add_argument(
            "--scope",
            default="",
            help="A subscription ID or a fleet's resource ID. Default: everything.",
        )
        parser.add_argument("--service", action="store_true", help="Add a service account.")

    def handle(self, *, name: str, role: str, scope: str, service: bool, **options: Any) -> None:
        ask = sys.stdin.isatty() and not service
        password = getpass("Password (empty for a token-only user): ") if ask else ""
        if password and password != getpass("Again: "):
            raise CommandError("The two passwords differ.")
        add_user(
            name=name, role=Role(role), password=password or None, scope=scope, is_service=service
        )
        self.say(f"Added {name} as {role} on {scope or 'everything'}.")
