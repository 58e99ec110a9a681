"""Which freezes cover a run or a profile."""

from collections.abc import Iterable
from datetime import datetime

from django.db.models import Q, QuerySet

from apps.fleets.models import Member
from apps.freezes.models import Freeze
from apps.operations.models import Operation
from apps.planning import progress as states
from apps.runs import rules as runs
from apps.runs.models import Run
from apps.strategies.models import Profile

DISABLE, SWEEP = "profile.disable", "fleet.sweep"


def keys_of(subject: Run | Profile) -> set[str]:
    """Its own key and those of the clusters that it has yet to upgrade, wherever they live."""
    if isinstance(subject, Run):
        return runs.list_freeze_keys(subject)
    members = Member.objects.present().filter(fleet=subject.fleet_id)
    return {subject.key, *members.values_list("cluster__key", flat=True)}


def freeze_over(subject: Run | Profile, freezes: Iterable[Freeze]) -> Freeze | None:
    keys = keys_of(subject)
    return next((freeze for freeze in freezes if freeze.covers(keys)), None)


def is_active(subject: Run | Profile) -> bool:
    active = subject.state in states.UNDER_WAY if isinstance(subject, Run) else not subject.disabled
    return subject.in_azure and active


def operations_since(key: str, since: datetime) -> QuerySet[Operation]:
    """Those on the resource that were pending at any time since then."""
    return Operation.objects.filter(Q(finished_at=None) | Q(finished_at__gte=since), key=key)
