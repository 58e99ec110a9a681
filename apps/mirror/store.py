"""Putting what Azure said into the database: only what changed, and never old over new."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.gateway import azure
from apps.gateway.errors import NotFound, Unclear
from apps.gateway.pages import MALFORMED
from apps.jobs.clock import is_newer, match_newer
from apps.jobs.locking import lock_in_order
from apps.mirror.models import Resource
from apps.planning.documents import Document
from apps.planning.errors import Refused
from apps.planning.ids import ResourceId

Links = Callable[[Document], dict[str, Any]]


class Event(StrEnum):
    CREATED = "created"
    EDITED = "edited"
    DELETED = "deleted"


@dataclass(frozen=True, slots=True)
class Change[R: Resource]:
    row: R
    before: Document
    event: Event


Observer = Callable[[list[Change[Any]]], None]
# By model and column. Each is called in the transaction that stores the changes.
observers: dict[tuple[type[Resource], str], Observer] = {}


def store[R: Resource](
    model: type[R],
    documents: Iterable[Document],
    *,
    read_at: datetime,
    all_of: QuerySet[R] | None = None,
    links: Links = lambda document: {},
) -> list[Change[R]]:
    """Store documents from a read that began at `read_at`, and return those that changed.

    `all_of` says that they are a complete listing of those rows, so the others are gone.
    `links` gives a document's references to other rows.
    """
    by_key = {_id_of(document).key: document for document in documents}
    digests = {key: _digest(document) for key, document in by_key.items()}
    rows = model.objects
    listed = rows.filter(key__in=by_key) if all_of is None else all_of
    known = dict(listed.filter(gone_at=None).values_list("key", "digest"))
    changed = [key for key in by_key if known.get(key) != digests[key]]
    missing = [key for key, digest in known.items() if digest and key not in by_key]
    if not changed and not missing:
        return []
    changes, new = [], []
    with transaction.atomic():
        stored = {row.key: row for row in lock_in_order(rows.filter(key__in=changed + missing))}
        for key in changed:
            row = stored.get(key)
            if row and is_newer(row.changed_at, than=read_at):
                continue
            fields = {
                **model.identity(_id_of(by_key[key])),
                **(row.get_updated_columns if row else model.columns)(by_key[key]),
                **links(by_key[key]),
                **{"digest": digests[key], "changed_at": read_at, "gone_at": None},
            }
            if row:
                changes.append(
                    Change(row, row.document, Event.EDITED if row.in_azure else Event.CREATED)
                )
                for name, value in fields.items():
                    setattr(row, name, value)
                row.save(update_fields=fields)
            else:
                new.append(model(**fields))
        if new:
            # Another worker may have added the same row meanwhile.
            names = [name for name in fields if name != "key"]
            rows.bulk_create(new, update_conflicts=True, unique_fields=["key"], update_fields=names)
        changes += [Change(row, {}, Event.CREATED) for row in new]
        _announce(changes)
        mark_gone(rows.filter(key__in=missing), read_at=read_at)
    return changes


def news[R: Resource](model: type[R], documents: list[Document]) -> list[Document]:
    """Those that differ from their rows, so that a caller takes no lock for the rest."""
    rows = model.objects.present().filter(key__in=[_id_of(each).key for each in documents])
    known = set(rows.values_list("digest", flat=True))
    return [each for each in documents if _digest(each) not in known]


def store_column[R: Resource](
    rows: QuerySet[R], column: str, value: Document | None, **fields: Any
) -> None:
    """Store a part that Azure serves apart from the resource's document, with other `fields`."""
    fields[column] = value
    if rows.filter(Q((column, value)) | Q((f"{column}__isnull", True))).update(**fields):
        return  # Unchanged, or read for the first time.
    with transaction.atomic():
        changes = [Change(row, getattr(row, column), Event.EDITED) for row in lock_in_order(rows)]
        rows.update(**fields)
        for change in changes:
            setattr(change.row, column, value)
        _announce(changes, column)


def mark_gone[R: Resource](rows: QuerySet[R], *, read_at: datetime) -> None:
    """The rows stay, with their history."""
    going = rows.filter(gone_at=None, changed_at__isnull=False)
    going = going.exclude(match_newer("changed_at", than=read_at))
    if going.exists():
        with transaction.atomic():
            gone = list(lock_in_order(going))
            going.update(gone_at=read_at, changed_at=read_at)
            _announce([Change(row, row.document, Event.DELETED) for row in gone])


def read_one[R: Resource](
    model: type[R], resource: ResourceId, keep: Callable[[Document, datetime], object]
) -> Document | None:
    """Read one resource and `keep` it. Returns None, and marks it gone, if Azure has none."""
    read_at = timezone.now()
    try:
        document = azure.get(resource)
    except NotFound:
        mark_gone(model.objects.filter(key=resource.key), read_at=read_at)
        return None
    keep(document, read_at)
    return document


def reserve[R: Resource](model: type[R], resource: ResourceId, **fields: Any) -> R:
    """A row for a resource that we are about to create, so that it has its ID from the start."""
    blank = {"document": {}, "digest": "", "changed_at": None, "gone_at": None, **fields}
    rows = model.objects.select_for_update(no_key=True)
    row, created = rows.get_or_create(key=resource.key, defaults=model.identity(resource) | blank)
    if not created:
        if row.gone_at is None:
            kind = model._meta.verbose_name
            raise Refused(f"The {kind} {resource.name} already exists. Choose another name.")
        rows.filter(pk=row.pk).update(**blank)
        row.refresh_from_db()
    return row


def abandon[R: Resource](model: type[R], key: str) -> None:
    """Give up a reserved row whose resource was never created."""
    model.objects.filter(key=key, changed_at=None).update(gone_at=timezone.now())


def _announce[R: Resource](changes: list[Change[R]], column: str = "document") -> None:
    if changes and (observer := observers.get((type(changes[0].row), column))):
        observer(changes)


def _id_of(document: Document) -> ResourceId:
    if not isinstance(document.get("id"), str):
        raise Unclear(MALFORMED)
    return ResourceId(document["id"])


def _digest(document: Document) -> str:
    return hashlib.blake2b(json.dumps(document).encode(), digest_size=16).hexdigest()
