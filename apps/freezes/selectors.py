from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from itertools import takewhile

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from apps.accounts.models import Role, User
from apps.fleets.models import Fleet, Member
from apps.freezes.models import Freeze
from apps.mirror.models import Subscription
from apps.planning import wording
from apps.planning.freezes import merged
from apps.planning.windows import Span

HORIZON = timedelta(days=3 * 365)
ADVICE = "Wait, or ask an admin to end it early."


def not_over(at: datetime) -> Q:
    return Q(over_at=None) | Q(over_at__gt=at)


def in_force() -> list[Freeze]:
    return [each for each in Freeze.objects.filter(not_over(timezone.now())) if each.in_force]


def spans_for(keys: Collection[str], since: datetime) -> list[Span]:
    """When any of these resources is frozen, lead times included, up to the horizon."""
    spans: list[Span] = []
    for freeze in Freeze.objects.filter(not_over(since)):
        occurrences: Iterable[Span] = ()
        if freeze.has_in_scope(keys):
            occurrences = takewhile(
                lambda it: it.start < since + HORIZON, freeze.occurrences(since)
            )
        elif freeze.covers(keys):  # A cluster that has left is covered by this occurrence only.
            occurrences = filter(None, [freeze.in_force])
        spans += map(freeze.schedule.with_lead, occurrences)
    return merged(spans)


def get_blocking_freeze(keys: Collection[str], freezes: list[Freeze]) -> tuple[Freeze, Span] | None:
    """Return the one of `freezes` that covers any of `keys` for longest, with its occurrence."""
    covering = [
        (freeze, span) for freeze in freezes if freeze.covers(keys) and (span := freeze.in_force)
    ]
    return max(covering, key=lambda pair: pair[1].end, default=None)


def why_frozen(keys: Collection[str], among: list[Freeze] | None = None) -> str | None:
    blocking = get_blocking_freeze(keys, in_force() if among is None else among)
    return f"{describe(*blocking)} {ADVICE}" if blocking else None


def describe(freeze: Freeze, span: Span) -> str:
    now = timezone.localtime()
    lasts = f"until {wording.when(span.end, now)}"
    if now < span.start:
        begins = f"the freeze “{freeze}”, from {wording.when(span.start, now)} {lasts}"
        return f"Upgrades of {freeze.scope_name} are held ahead of {begins}."
    return f"The freeze “{freeze}” holds upgrades of {freeze.scope_name} {lasts}."


def freezes_for(user: User) -> QuerySet[Freeze]:
    """Those within the user's reach, around it, or over clusters of the user's fleets."""
    around = {"/".join(scope.split("/")[:depth]) for scope in user.scopes() for depth in (0, 3)}
    members = Member.objects.present().visible_to(user)
    held = Exists(members.filter(cluster__key__startswith=OuterRef("scope")))
    return Freeze.objects.filter(user.reach("scope") | Q(scope__in=around) | held)


def scopes_to_freeze(user: User) -> dict[str, str]:
    """The scopes that the user is an admin of, with their names."""
    names = {"": "everything"} if user.can(Role.ADMIN) else {}
    for model, noun in ((Subscription, "subscription"), (Fleet, "fleet")):
        rows = model.objects.present().filter(user.reach(role=Role.ADMIN)).order_by("name")
        names |= {key: f"{noun} {name}" for key, name in rows.values_list("key", "name")}
    return names
