import logging
from collections.abc import Callable
from datetime import datetime

from celery import shared_task
from django.utils import timezone

from apps.alerts import campaigns, estate, gates, runs
from apps.alerts.models import Watch
from apps.jobs.clock import claim_interval
from apps.notifications.models import Destination

logger = logging.getLogger(__name__)

# Each with the seconds that it rests for. The cache only saves work: every one is safe to repeat.
LOOKOUTS: dict[Callable[[datetime], None], int] = {
    gates.announce: 1,
    runs.announce: 1,
    gates.remind: 60,
    campaigns.announce: 30,
    estate.announce_outages: 30,
    estate.announce_support: 120,
}


@shared_task
def tick() -> None:
    if not Destination.objects.filter(enabled=True).exists():
        if Watch.objects.exists():  # What happens while nobody listens is history too.
            Watch.objects.all().delete()
        return
    for lookout, rest in LOOKOUTS.items():
        name = f"{lookout.__module__}.{lookout.__name__}"
        if claim_interval(name, rest):
            try:
                lookout(timezone.now())
            except Exception:  # One that is broken must not silence the others.
                logger.exception("%s failed.", name)
