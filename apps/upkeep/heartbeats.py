"""Whether the background work is being done.

A queue's heartbeat is a task that beat sends through it, so it proves the whole path.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from apps.jobs.clock import is_newer
from apps.upkeep.models import Heartbeat

Part = Heartbeat.Part

EVERY_SECONDS = 5
SILENCE = timedelta(seconds=30)


@dataclass(frozen=True, slots=True)
class Pulse:
    part: Part
    at: datetime | None

    @property
    def alive(self) -> bool:
        return is_newer(self.at, than=timezone.now() - SILENCE)


def record(part: Part) -> None:
    beat = Heartbeat(part=part, at=timezone.now())
    Heartbeat.objects.bulk_create(
        [beat], update_conflicts=True, unique_fields=["part"], update_fields=["at"]
    )


def pulses() -> list[Pulse]:
    seen = dict(Heartbeat.objects.values_list("part", "at"))
    return [Pulse(part, seen.get(part)) for part in Part]


def trouble() -> str:
    """What is not being done and what to check, or nothing if all is well."""
    alive = {pulse.part for pulse in pulses() if pulse.alive}
    if Part.LIVE in alive:
        if Part.INVENTORY in alive:
            return ""
        return (
            "Inventory, health checks and notifications are standing still. "
            "Start `fleetweb worker --queue inventory`."
        )
    if Part.INVENTORY in alive:
        fix = "Start `fleetweb worker --queue live`."
    elif Part.BEAT in alive:
        fix = "Check Redis and `fleetweb worker`."
    else:
        fix = "Start `fleetweb serve`, or with Redis, `fleetweb beat` and `fleetweb worker`."
    return f"Nothing is read from Azure or sent to it, not even a stop. {fix}"
