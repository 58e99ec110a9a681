from celery import shared_task
from django.core.cache import cache

from apps.upkeep import heartbeats, pruning
from apps.upkeep.heartbeats import Part

PRUNE_SECONDS = 3600


@shared_task
def live_heartbeat() -> None:
    heartbeats.record(Part.LIVE)


@shared_task
def inventory_heartbeat() -> None:
    heartbeats.record(Part.INVENTORY)
    if cache.add("pruned", True, PRUNE_SECONDS):
        pruning.prune()
