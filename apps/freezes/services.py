"""What the admins of a scope can do to its freezes."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from datetime import UTC, date, datetime
from typing import Any, TypedDict, Unpack
from zoneinfo import ZoneInfo

from django.db import transaction
from django.utils import timezone

from apps.accounts.models import Role, User
from apps.accounts.people import time_zones
from apps.accounts.roles import scope_key
from apps.audit import log
from apps.freezes.models import Freeze
from apps.freezes.selectors import scopes_to_freeze
from apps.notifications.events import notify
from apps.notifications.models import Kind
from apps.operations.models import Operation
from apps.operations.services import pending, require_writable, wake_held
from apps.planning.errors import Invalid, Refused


class Values(TypedDict, total=False):
    """A time without an offset is in the freeze's time zone."""

    name: str
    reason: str
    scope: str
    time_zone: str
    starts_at: datetime
    ends_at: datetime
    repeat: str
    every: int
    until: date | None
    lead_minutes: int


NOT_IN_FORCE = "This freeze is not in force, so there is nothing to end."
FIELDS = list(Values.__annotations__)
RHYTHM = ("time_zone", "starts_at", "ends_at", "repeat", "every")
TERMS = (*RHYTHM, "until", "lead_minutes", "scope")


@transaction.atomic
def create_freeze(*, actor: User, **values: Unpack[Values]) -> Freeze:
    freeze = Freeze(created_by=actor.username, **values)
    _place(freeze, actor)
    require_writable()
    _set_times(freeze)
    _reschedule(freeze)
    freeze.save()
    _record("freeze.create", freeze, actor, freeze.reason, after=values_of(freeze))
    return freeze


def edit_freeze(
    freeze: Freeze, *, actor: User, comment: str = "", **values: Unpack[Values]
) -> Freeze:
    with _changing("freeze.edit", freeze, actor, comment) as freeze:
        before = values_of(freeze)
        for name, value in values.items():
            setattr(freeze, name, value)
        if freeze.scope != before["scope"]:
            _place(freeze, actor)
        _set_times(freeze)
        changed = {name for name, value in values_of(freeze).items() if value != before[name]}
        if changed.intersection(RHYTHM):
            freeze.lifted_until = None
        if changed.intersection(TERMS):
            _reschedule(freeze)
    return freeze


def end_early(freeze: Freeze, *, actor: User, comment: str) -> Freeze:
    """Ends the occurrence in force. Later ones stand."""
    with _changing("freeze.end", freeze, actor, comment) as freeze:
        if not (occurrence := freeze.in_force):
            raise Refused(NOT_IN_FORCE)
        freeze.lifted_until = occurrence.end
        if not freeze.occurrence:
            freeze.over_at = timezone.now()
    return freeze


def delete_freeze(freeze: Freeze, *, actor: User, comment: str = "") -> Freeze:
    with _changing("freeze.delete", freeze, actor, comment) as freeze:
        now = freeze.deleted_at = timezone.now()
        freeze.over_at = min(now, freeze.over_at or now)
    return freeze


def values_of(freeze: Freeze) -> dict[str, Any]:
    return {name: getattr(freeze, name) for name in FIELDS}


@contextmanager
def _changing(action: str, freeze: Freeze, actor: User, comment: str) -> Iterator[Freeze]:
    """However a freeze in force is cut short, that needs a reason and is announced."""
    with transaction.atomic():
        freeze = Freeze.objects.select_for_update(no_key=True).get(pk=freeze.pk)
        actor.require(Role.ADMIN, freeze.scope)
        require_writable()
        if freeze.deleted_at:
            raise Refused("This freeze was deleted.")
        old = copy(freeze)
        yield freeze
        freeze.save()
        wake_held(pending().filter(waiting_for=Operation.WaitingFor.FREEZE))
        _record(action, old, actor, comment, before=values_of(old), after=values_of(freeze))
        was, now = old.in_force, freeze.in_force
        if was and not (now and now.end >= was.end and freeze.has_in_scope([old.scope])):
            if not comment.strip():
                raise Invalid({"comment": "This cuts short a freeze that is in force. Say why."})
            notify(
                Kind.OVERRIDE,
                dedupe=f"freeze:{freeze.pk}:{timezone.now().isoformat()}",
                title=f"{actor} cut short the freeze “{old}” of {old.scope_name}",
                body=comment,
                path=freeze.path,
                key=old.scope,
            )


def _place(freeze: Freeze, actor: User) -> None:
    freeze.scope = scope_key(freeze.scope)
    actor.require(Role.ADMIN, freeze.scope)
    # A mistyped scope would freeze nothing, and nobody would notice.
    if not (name := scopes_to_freeze(actor).get(freeze.scope)):
        raise Invalid({"scope": "fleetweb knows no such subscription or fleet."})
    freeze.scope_name = name


def _set_times(freeze: Freeze) -> None:
    if freeze.time_zone not in time_zones():
        raise Invalid({"time_zone": f"“{freeze.time_zone}” is not a zone, such as Europe/Oslo."})
    zone = ZoneInfo(freeze.time_zone)
    try:
        freeze.starts_at, freeze.ends_at = (
            at.replace(tzinfo=at.tzinfo or zone, microsecond=0).astimezone(UTC)
            for at in (freeze.starts_at, freeze.ends_at)
        )
        freeze.schedule.check()
    except OverflowError:
        raise Invalid({"": "The start, the end or the lead time is out of range."}) from None


def _reschedule(freeze: Freeze) -> None:
    if not freeze.occurrence:
        raise Invalid({"ends_at": "This freeze would already be over."})
    freeze.scheduled_at, freeze.over_at = timezone.now(), freeze.schedule.last_end


def _record(action: str, freeze: Freeze, actor: User, reason: str, **change: Any) -> None:
    subject = f"Freeze “{freeze}” of {freeze.scope_name}"
    log.record(action, actor=actor, subject=subject, key=freeze.scope, reason=reason, **change)
