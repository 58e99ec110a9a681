"""A calendar app cannot send a header, so its address holds a secret that opens nothing else."""

import hashlib
import secrets

from django.db import transaction
from django.utils import timezone

from apps.accounts.models import User
from apps.audit import log
from apps.campaigns.models import Feed


@transaction.atomic
def issue(user: User) -> str:
    """Replaces the user's earlier secret. Only a hash is kept, so it can be shown only now."""
    secret = secrets.token_urlsafe(32)
    fields = {"digest": _digest(secret), "created_at": timezone.now()}
    feed, _ = Feed.objects.update_or_create(user=user, defaults=fields)
    log.record("feed.issued", actor=user, subject=str(feed))
    return secret


@transaction.atomic
def revoke(user: User) -> None:
    if feed := feed_of(user):
        log.record("feed.revoked", actor=user, subject=str(feed))
        feed.delete()


def feed_of(user: User) -> Feed | None:
    return Feed.objects.filter(user=user).first()


def owner_of(secret: str) -> User | None:
    feed = Feed.objects.filter(digest=_digest(secret), user__is_active=True).first()
    return feed.user if feed and not feed.user.lapsed else None


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
