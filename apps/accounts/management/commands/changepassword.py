import getpass
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from apps.accounts.models import Kind, User
from apps.accounts.services import reset_password
from apps.planning.errors import Invalid


class Command(BaseCommand):
    """Takes the place of Django's, which leaves no audit entry."""

    help = "Set a local user's password."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, *, name: str, **options: Any) -> str:
        user = User.objects.filter(username__iexact=name).first()
        if not user or user.kind != Kind.LOCAL:
            raise CommandError(f"There is no local user named {name}. Only they have passwords.")
        if (password := getpass.getpass("Password: ")) != getpass.getpass("Again: "):
            raise CommandError("The two passwords differ.")
        try:
            reset_password(user, password)
        except Invalid as error:
            raise CommandError(str(error)) from error
        return f"Changed the password of {user}."
