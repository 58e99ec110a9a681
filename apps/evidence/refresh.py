"""Reading evidence from Azure."""

from datetime import timedelta

from django.utils import timezone

from apps.evidence.models import Probe
from apps.gateway import azure, throttle
from apps.gateway.errors import AzureError, Throttled
from apps.jobs.locking import reschedule
from apps.planning.readiness import SOURCES

TURN = timedelta(seconds=3)


def read(probe: Probe) -> None:
    began = timezone.now()
    if probe.region and not throttle.take_aks_calls(probe.region, 1):
        others = Probe.objects.filter(region=probe.region, wanted=True, lease=None)
        reschedule(others.filter(held_until__lt=began + TURN), held_until=began + TURN)
        return probe.release(not_before=began + TURN)
    try:
        items = SOURCES[probe.kind].fetch(azure, probe.key)
    except Throttled as throttled:
        return probe.release(not_before=began + timedelta(seconds=throttled.retry_after))
    except AzureError as error:
        return probe.release(wanted=False, due_at=began, error=str(error))
    return probe.release(wanted=False, due_at=began, error="", items=items, read_at=began)
