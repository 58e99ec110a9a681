from argparse import ArgumentParser
from typing import Any

from apps.planning.wording import count
from apps.upkeep.restoring import restore
from fleetweb.management.base import FleetwebCommand, reading


class Command(FleetwebCommand):
    help = "Load a backup into an empty database, and migrate it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="- is standard input")
        parser.add_argument(
            "--without-secrets", action="store_true", help="go on although the key is lost"
        )

    def handle(self, *, file: str, without_secrets: bool, **options: Any) -> None:
        with reading(file) as stream:
            restored = restore(stream, without_secrets=without_secrets)
        self.say(f"Restored {count(restored.rows, 'row')}, as of {restored.made_at}.")
        for operation in restored.operations:
            self.say(f"Was pending, and is not sent; check it in Azure: {operation}")
        for campaign in restored.campaigns:
            self.say(f"Paused until someone resumes it: campaign {campaign}")
