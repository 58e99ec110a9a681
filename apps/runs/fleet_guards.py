"""A fleet is not deleted from under a run."""

from django.db.models import Q

from apps.fleets import rules as fleet_rules
from apps.operations import services as operations
from apps.planning.progress import MOVING
from apps.runs import rules
from apps.runs.models import Run


def why_not_delete(fleet_key: str) -> str | None:
    starting = operations.pending().filter(kind__in=rules.STARTS).values("key")
    runs = Run.objects.present().filter(fleet__key=fleet_key)
    moving = runs.filter(Q(state__in=MOVING) | Q(key__in=starting))
    return fleet_rules.why_runs_hold(moving.values_list("name", flat=True))
