"""Changing what someone may do, without ever losing the last admin."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.db import transaction
from django.db.models import F, QuerySet

from apps.accounts.models import Grant, Role, User
from apps.audit import log
from apps.planning.errors import Invalid, Refused
from apps.planning.ids import FLEETS

SCOPE = re.compile(
    r"/subscriptions/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    rf"(/resourcegroups/[-\w.()]{{1,90}}/providers/{re.escape(FLEETS.lower())}/[-a-z0-9]{{1,63}})?"
)


def scope_key(text: str, field: str = "scope") -> str:
    """The key of a subscription or fleet, or empty for everything."""
    if not text:
        return ""
    key = text.strip().lower().rstrip("/")
    key = key if key.startswith("/") else f"/subscriptions/{key}"
    if not SCOPE.fullmatch(key):
        raise Invalid({field: f"“{text}” is not a subscription ID or a fleet's resource ID."})
    return key


def admins() -> QuerySet[User]:
    """The people who can manage people."""
    return User.objects.filter(
        is_active=True, is_service=False, grants__role=Role.ADMIN, grants__scope=""
    )


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Otherwise two admins could remove each other, or a sign-in could undo a mapping's removal."""
    with transaction.atomic():
        list(
            Grant.objects.filter(role=Role.ADMIN, scope="")
            .order_by("pk")
            .select_for_update(no_key=True)
        )
        yield


@contextmanager
def managing(actor: User) -> Iterator[None]:
    """A change to people: only by an admin of everything, and undone if it leaves none."""
    actor.require(Role.ADMIN)
    with one_at_a_time():
        had_one = admins().exists()
        yield
        if had_one and not admins().exists():
            raise Refused("That would remove the last admin. Make someone else an admin first.")


def held_by(user: User) -> dict[str, str]:
    return dict(Grant.objects.filter(user=user).values_list("scope", "role"))


def assign(user: User, wanted: Mapping[str, str], *, actor: User | None, reason: str = "") -> None:
    """Make `wanted`, a role for each scope, all that the user has."""
    before = held_by(user)
    if wanted == before:
        return
    user.grants.exclude(scope__in=wanted).delete()
    for scope, role in wanted.items():
        user.grants.update_or_create(scope=scope, defaults={"role": role})
    if not wanted:
        end_sessions(user)
    log.record(
        "user.roles_changed",
        actor=actor,
        subject=user.username,
        reason=reason,
        before=_listed(before),
        after=_listed(wanted),
    )


def end_sessions(user: User) -> None:
    User.objects.filter(pk=user.pk).update(session_epoch=F("session_epoch") + 1)


def _listed(roles: Mapping[str, str]) -> dict[str, str]:
    return {scope or "everything": role for scope, role in roles.items()}
