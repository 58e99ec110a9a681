"""What admins do to users, and users to themselves."""

from collections.abc import Mapping, Sequence
from functools import cache
from zoneinfo import available_timezones

from django.db import transaction
from django.db.models import QuerySet

from apps.accounts import roles, tokens
from apps.accounts.models import Kind, Role, User
from apps.audit import log
from apps.planning.errors import Invalid, Refused


def users_for(actor: User) -> QuerySet[User]:
    actor.require(Role.ADMIN)
    return User.objects.prefetch_related("grants").order_by("username")


def why_not_set_roles(user: User) -> str | None:
    if user.kind == Kind.SSO:
        return f"{user}'s roles come from single sign-on. Change their groups or the role mappings."
    return None


def set_roles(user: User, grants: Sequence[Mapping[str, str]], *, actor: User) -> None:
    """Replace all of a user's roles. Each of `grants` has a `role` and a `scope`."""
    with roles.managing(actor):
        wanted: dict[str, str] = {}
        for index, grant in enumerate(grants):
            field = f"roles.{index}.scope"
            if (scope := roles.scope_key(grant["scope"], field)) in wanted:
                raise Invalid({field: "This scope is listed twice. A scope takes one role."})
            wanted[scope] = grant["role"]
        _assign(user, wanted, actor)


def give_role(user: User, *, role: str, scope: str, actor: User) -> None:
    """This replaces the role that the user had on the same scope."""
    with roles.managing(actor):
        _assign(user, {**roles.held_by(user), roles.scope_key(scope): role}, actor)


def remove_role(user: User, *, scope: str, actor: User) -> None:
    with roles.managing(actor):
        _assign(user, {at: role for at, role in roles.held_by(user).items() if at != scope}, actor)


def set_active(user: User, active: bool, *, actor: User) -> None:
    """Sessions and tokens end for good, so that activating the user again revives none."""
    with roles.managing(actor):
        if not User.objects.filter(pk=user.pk, is_active=not active).update(is_active=active):
            return
        action = "user.activated" if active else "user.deactivated"
        log.record(action, actor=actor, subject=user.username)
        if not active:
            roles.end_sessions(user)
            for token in user.tokens.exclude(credential=None):
                tokens.revoke(token, actor=actor)


def delete_user(user: User, *, actor: User) -> None:
    with roles.managing(actor):
        roles.assign(user, {}, actor=actor, reason="The user is being deleted.")
        log.record("user.deleted", actor=actor, subject=user.username, before={"kind": user.kind})
        User.objects.filter(pk=user.pk).delete()


@cache
def time_zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


@transaction.atomic
def set_time_zone(user: User, time_zone: str) -> None:
    if time_zone and time_zone not in time_zones():
        raise Invalid({"time_zone": f"“{time_zone}” is not a time zone, such as Europe/Oslo."})
    if time_zone != user.time_zone:
        log.record(
            "user.time_zone_changed",
            actor=user,
            subject=user.username,
            before={"time_zone": user.time_zone},
            after={"time_zone": time_zone},
        )
        user.time_zone = time_zone
        user.save(update_fields=["time_zone"])


def _assign(user: User, wanted: Mapping[str, str], actor: User) -> None:
    if refusal := why_not_set_roles(user):
        raise Refused(refusal)
    roles.assign(user, wanted, actor=actor)
