from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from apps.planning.wording import count
from apps.upkeep import access, checks, heartbeats
from fleetweb.management.base import FleetwebCommand


class Command(FleetwebCommand):
    help = "Check the database, broker, workers, credential and Azure permissions."

    def handle(self, **options: Any) -> None:
        failures = 0
        for finding in _findings():
            failures += not finding.ok
            self.say(f"{'ok  ' if finding.ok else 'FAIL'}  {finding.subject}: {finding.text}")
        if failures:
            raise CommandError(f"{count(failures, 'check')} failed.")


def _findings() -> Iterator[checks.Finding]:
    for needed in (checks.check_database_writes, checks.migrations):
        yield (finding := needed())
        if not finding.ok:
            break
    else:
        yield checks.secret_key()
        # Before the first `serve`, which is when the doctor is asked, there are none to find.
        if settings.REDIS_URL or any(pulse.at for pulse in heartbeats.pulses()):
            yield checks.workers()
    yield checks.broker()
    yield from access.findings()
