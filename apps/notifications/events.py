"""Storing an event, with a delivery for each destination that wants it."""

from collections.abc import Callable, Collection

from django.db import transaction

from apps.notifications.models import Delivery, Destination, Event, Kind

MAX_TITLE, MAX_BODY = 200, 3000

# Clusters live in an upper app, which registers how to find the owners behind a resource ID.
owner_finders: list[Callable[[str], set[str]]] = []


@transaction.atomic
def notify(
    kind: str,
    *,
    dedupe: str,
    title: str,
    body: str,
    path: str,
    key: str,
    owners: Collection[str] | None = None,
    fleets: Collection[str] = (),
) -> None:
    """Call this in the transaction that makes the change. Title and body are plain text.

    `key` is the resource concerned, or empty for everything. An event about several places names
    their keys in `fleets`. `owners` defaults to those of all the clusters there. A repeat of `kind`
    and `dedupe` reaches only the destinations of owners that it names for the first time.
    """
    keys = [each.lower() for each in fleets or [key]]
    if owners is None and all(keys):
        owners = {owner for find in owner_finders for each in keys for owner in find(each)}
    named = None if owners is None else sorted({owner.lower() for owner in owners})
    text = {"title": " ".join(title.split())[:MAX_TITLE], "body": body.strip()[:MAX_BODY]}
    event, is_new = Event.objects.get_or_create(
        kind=Kind(kind),
        dedupe=dedupe,
        defaults={**text, "path": path, "key": key.lower(), "owners": named},
    )
    destinations = Destination.objects.filter(enabled=True)
    if not is_new:
        if event.owners is None or not (named := sorted(set(named or ()) - set(event.owners))):
            return
        Event.objects.filter(pk=event.pk).update(owners=sorted(event.owners + named), **text)
        destinations = destinations.filter(created_at__lte=event.created_at)
    wanted = (each for each in destinations if each.wants(kind, keys, named))
    Delivery.objects.bulk_create(
        (Delivery(event=event, destination=each) for each in wanted), ignore_conflicts=True
    )


def unannounced(kind: Kind, dedupes: Collection[str]) -> set[str]:
    known = Event.objects.filter(kind=kind, dedupe__in=dedupes)
    return set(dedupes) - set(known.values_list("dedupe", flat=True))
