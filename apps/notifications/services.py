"""What an admin of everything does with destinations and deliveries."""

from typing import Any, TypedDict, Unpack
from uuid import uuid4

from django.db import IntegrityError, transaction
from django.utils import timezone

from apps.accounts.models import Role, User
from apps.accounts.roles import scope_key
from apps.audit import log
from apps.notifications import chat, webhooks
from apps.notifications.models import Delivery, Destination, Event, Kind
from apps.outbound import http
from apps.planning.errors import Invalid, Refused

AUDITED = ("name", "service", "enabled", "kinds", "scope", "owners")


class Values(TypedDict, total=False):
    """An empty `url` or `secret` keeps the one that is stored."""

    name: str
    url: str
    secret: str
    enabled: bool
    kinds: list[str]
    scope: str
    owners: list[str]


def add(*, actor: User, type: str, **values: Unpack[Values]) -> tuple[Destination, str]:
    """Also returns the signing secret, if we made one up. It is never shown again."""
    actor.require(Role.ADMIN)
    made_up = ""
    if type == Destination.Type.WEBHOOK and not values.get("secret"):
        made_up = values["secret"] = webhooks.new_secret()
    destination = Destination(type=type)
    _apply(destination, values)
    with transaction.atomic():
        _save(destination)
        _record("destination.added", destination, actor, after=facts(destination))
    return destination, made_up


def change(destination: Destination, *, actor: User, **values: Unpack[Values]) -> None:
    actor.require(Role.ADMIN)
    before = facts(destination)
    _apply(destination, values)
    replaced = {name: "replaced" for name in ("url", "secret") if values.get(name)}
    with transaction.atomic():
        _save(destination)
        waiting, now = destination.deliveries.filter(state=Delivery.State.PENDING), timezone.now()
        if destination.enabled:
            waiting.update(due_at=now)
        else:
            why = "The destination was switched off."
            waiting.update(state=Delivery.State.FAILED, error=why, finished_at=now)
        after = facts(destination) | replaced
        _record("destination.changed", destination, actor, before=before, after=after)


@transaction.atomic
def remove(destination: Destination, *, actor: User) -> None:
    actor.require(Role.ADMIN)
    _record("destination.removed", destination, actor, before=facts(destination))
    destination.delete()


@transaction.atomic
def send_test(destination: Destination, *, actor: User) -> Delivery:
    actor.require(Role.ADMIN)
    event = Event.objects.create(
        kind=Kind.TEST,
        dedupe=uuid4().hex,
        title="Test from fleetweb",
        body=f"{actor} is testing the destination “{destination}”.",
        path="/settings/notifications/",
    )
    _record("destination.tested", destination, actor)
    return Delivery.objects.create(event=event, destination=destination)


@transaction.atomic
def retry(delivery: Delivery, *, actor: User) -> None:
    actor.require(Role.ADMIN)
    unsent = Delivery.objects.filter(pk=delivery.pk).exclude(state=Delivery.State.DONE)
    if not unsent.update(state=Delivery.State.PENDING, due_at=timezone.now(), finished_at=None):
        raise Refused("This message has already been delivered.")
    log.record("delivery.retried", actor=actor, subject=str(delivery))


def _apply(destination: Destination, values: Values) -> None:
    is_webhook = destination.type == Destination.Type.WEBHOOK
    if url := values.get("url"):
        if is_webhook:
            http.check_url(url)
        destination.service, destination.url = (
            "Webhook" if is_webhook else chat.service_of(url),
            url,
        )
    elif not destination.url:
        raise Invalid({"url": "Say where the messages go."})
    if secret := values.get("secret"):
        if not is_webhook:
            raise Invalid({"secret": "Only a signed webhook has a secret. Leave this empty."})
        webhooks.check_secret(secret)
        destination.secret = secret
    destination.scope = scope_key(values.get("scope", destination.scope))
    destination.name = values.get("name", destination.name)
    destination.enabled = values.get("enabled", destination.enabled)
    destination.kinds = sorted(set(values.get("kinds", destination.kinds)))
    owners = values.get("owners", destination.owners)
    destination.owners = sorted({owner.strip().lower() for owner in owners} - {""})


def _save(destination: Destination) -> None:
    try:
        destination.save()
    except IntegrityError:
        raise Invalid({"name": "Another destination has this name."}) from None


def facts(destination: Destination) -> dict[str, Any]:
    return {name: getattr(destination, name) for name in AUDITED}


def _record(action: str, destination: Destination, actor: User, **change: Any) -> None:
    log.record(action, actor=actor, subject=f"Destination {destination}", **change)
