import hashlib
import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.accounts import roles, tokens
from apps.accounts.models import Grant, Role, SetupLink, User
from apps.audit import log
from apps.planning.errors import Invalid, Refused

SETUP_LINK_LIFE = timedelta(hours=24)
COMMAND_LINE = "Command line"


@transaction.atomic
def add_user(
    *,
    name: str,
    role: Role,
    password: str | None = None,
    scope: str = "",
    is_service: bool = False,
    actor: User | None = None,
) -> User:
    """No `actor` means the command line or the setup link."""
    if actor:
        actor.require(Role.ADMIN)
    if is_service and password is not None:
        raise Invalid({"password": "A service account has no password."})
    scope = roles.scope_key(scope)
    user = User(username=User.normalize_username(name), is_service=is_service)
    user.set_password(password)
    # The unique index is case-sensitive, so only the lock keeps "kim" and "Kim" from both passing.
    with roles.one_at_a_time():
        name_conflict = Invalid({"name": f"A user named {name} already exists."})
        if name_is_taken(user.username):
            raise name_conflict
        try:
            user.full_clean()
        except ValidationError as error:
            raise Invalid({"name": " ".join(error.messages)}) from error
        if password is not None:
            _check_password(password, user)
        try:
            user.save()
        except IntegrityError:  # The lock is on admins' grants, and there may be none yet.
            raise name_conflict from None
    Grant.objects.create(user=user, role=role, scope=scope)
    after = {"kind": user.kind, "role": role, "scope": scope}
    log.record("user.added", actor=actor, subject=user.username, after=after)
    return user


@transaction.atomic
def reset_password(user: User, password: str) -> None:
    """From the command line, where nobody is signed in."""
    _check_password(password, user)
    user.set_password(password)
    user.save(update_fields=["password"])
    log.record("user.password_changed", actor=None, subject=user.username, door="command")


def name_is_taken(name: str) -> bool:
    """The audit log tells actors apart by name, and fleetweb is one of them."""
    return name.lower() == log.SYSTEM or User.objects.filter(username__iexact=name).exists()


def issue_token(*, user: User, name: str = COMMAND_LINE, days: int | None = None) -> str:
    _, secret = tokens.issue(user, name=name, days=days, actor=None)
    return secret


@transaction.atomic
def issue_setup_link() -> str | None:
    """A new secret for the setup page, unless an admin can already sign in."""
    SetupLink.objects.all().delete()
    can_sign_in = ~Q(password__startswith=UNUSABLE_PASSWORD_PREFIX)
    if settings.SOCIALACCOUNT_PROVIDERS:
        can_sign_in |= ~Q(identity="")
    if roles.admins().filter(can_sign_in).exists():
        return None
    secret = secrets.token_urlsafe(32)
    SetupLink.objects.create(digest=_digest(secret), expires_at=timezone.now() + SETUP_LINK_LIFE)
    return secret


def setup_links(secret: str) -> QuerySet[SetupLink]:
    return SetupLink.objects.filter(digest=_digest(secret), expires_at__gt=timezone.now())


@transaction.atomic
def create_first_admin(*, secret: str, name: str, password: str) -> User:
    used, _ = setup_links(secret).delete()
    if not used:
        raise Refused("This link has been used or has expired.")
    return add_user(name=name, role=Role.ADMIN, password=password)


def _check_password(password: str, user: User) -> None:
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Invalid({"password": " ".join(error.messages)}) from error


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
