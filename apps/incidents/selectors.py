from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet
from django.utils import timezone

from apps.accounts.models import User
from apps.freezes.models import Freeze
from apps.freezes.selectors import describe, freezes_for, not_over
from apps.incidents.models import Hold, Incident, Item
from apps.operations.models import Operation
from apps.planning.progress import STOPPED, STOPPING
from apps.runs.models import Run

BREACH_SHOWN_FOR = timedelta(hours=24)


@dataclass(frozen=True, slots=True)
class Notice:
    freeze: Freeze
    text: str
    breached: bool


def holds_for(user: User, freeze: Freeze) -> QuerySet[Hold]:
    rows = freeze.holds.filter(user.reach()).select_related("stop", "restore", "run", "profile")
    return rows.defer("run__document", "profile__document", "stop__payload", "restore__payload")


def list_planned_resumes(run: Run) -> QuerySet[Hold]:
    """The freeze's record of `run`, if the freeze stopped it and will resume it at its end."""
    return Hold.objects.filter(run=run, open=True, stop__result__changed=True)


def get_resuming_freeze(run: Run) -> Freeze | None:
    if run.state not in {STOPPING, STOPPED}:
        return None
    return Freeze.objects.filter(holds__in=list_planned_resumes(run)).first()


def incidents_for(user: User) -> QuerySet[Incident]:
    """Each with only the items that the user may see."""
    items = Item.objects.filter(user.reach())
    seen = Q(pk__in=items.values("incident")) | Q(created_by=user.username)
    shown = Prefetch("items", items.select_related("operation"))
    return Incident.objects.filter(seen).select_related("fleet").prefetch_related(shown)


def state_of(incident: Incident) -> str:
    """Done only when every item is."""
    found = {item.state for item in incident.items.all()}
    worst = (each for each in (Operation.State.FAILED, Operation.State.PENDING) if each in found)
    return next(worst, Operation.State.DONE)


def notices_for(user: User) -> list[Notice]:
    """The freezes in force and those breached lately, in one query."""
    lately = timezone.now() - BREACH_SHOWN_FOR
    recent = Q(breached_at__gt=lately) | Q(breached_at__isnull=False, open=True)
    breaches = Hold.objects.filter(user.reach(), recent, freeze=OuterRef("pk"))
    notices = []
    for freeze in freezes_for(user).filter(not_over(lately)).annotate(breached=Exists(breaches)):
        texts = [describe(freeze, span)] if (span := freeze.in_force) else []
        if freeze.breached:
            texts.append(
                "It has been breached." if span else f"The freeze “{freeze}” was breached."
            )
        if texts:
            notices.append(Notice(freeze, " ".join(texts), freeze.breached))
    return notices
