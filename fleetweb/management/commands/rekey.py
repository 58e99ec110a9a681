from typing import Any

from apps.planning.wording import count
from apps.upkeep import keys
from fleetweb.management.base import FleetwebCommand


class Command(FleetwebCommand):
    help = "Encrypt the stored secrets with the current key, after changing it."

    def handle(self, **options: Any) -> None:
        rows = count(keys.rekey(), "row")
        self.say(f"Encrypted {rows} afresh. FLEETWEB_SECRET_KEY_FALLBACKS can go now.")
