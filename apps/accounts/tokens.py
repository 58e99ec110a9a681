"""API tokens: who may make and revoke them."""

from datetime import datetime, timedelta

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from knox.models import AuthToken

from apps.accounts.models import Role, Token, User
from apps.audit import log
from apps.planning.errors import Invalid, Refused

DEFAULT_DAYS, MAX_DAYS = 90, 366


def tokens_for(actor: User) -> QuerySet[Token]:
    rows = Token.objects.all() if actor.can(Role.ADMIN) else actor.tokens.all()
    return rows.select_related("user")


def require_issuer(actor: User, owner: User) -> None:
    if actor == owner:
        return
    actor.require(Role.ADMIN)
    if not owner.is_service:
        # With it, the admin could approve in that person's name.
        raise PermissionDenied(f"Only {owner} can make a token that acts as {owner}.")


@transaction.atomic
def issue(
    owner: User, *, name: str, days: int | None, actor: User | None, using: Token | None = None
) -> tuple[Token, str]:
    """Only the secret's hash is stored, so this is the one time that it can be shown.

    No `actor` means the command line. `using` is the token that the request came with.
    """
    if actor:
        require_issuer(actor, owner)
    if not owner.is_active:
        raise Refused(f"{owner} is deactivated.")
    if not 0 < len(name) <= 100:
        raise Invalid({"name": "A token's name has 1 to 100 characters."})
    if days is not None and not 0 < days <= MAX_DAYS:
        raise Invalid({"days": f"A token lasts 1 to {MAX_DAYS} days."})
    now = timezone.now()
    ends: list[datetime] = [now + timedelta(days=days)] if days else []
    if using and using.expires_at and actor == owner:
        ends.append(using.expires_at)  # Otherwise a token could renew itself for ever.
    expires_at = min(ends, default=None)
    credential, secret = AuthToken.objects.create(owner, expiry=expires_at and expires_at - now)
    token = owner.tokens.create(name=name, credential=credential, expires_at=expires_at)
    after = {"id": token.pk, "name": name, "expires_at": expires_at}
    log.record("token.issued", actor=actor, subject=owner.username, after=after)
    return token, str(secret)


@transaction.atomic
def revoke(token: Token, *, actor: User) -> None:
    if actor != token.user:
        actor.require(Role.ADMIN)
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        AuthToken.objects.filter(pk=token.credential_id).delete()
        before = {"id": token.pk, "name": token.name}
        log.record("token.revoked", actor=actor, subject=token.user.username, before=before)
