"""The stored secrets, and the key that opens them."""

from collections.abc import Iterator

from django.apps import apps
from django.db import transaction
from django.db.models import Model

from apps.audit import log
from apps.outbound.secrets import EncryptedText, Secret, Unreadable
from apps.planning.errors import Refused


def opens(secret: Secret) -> bool:
    try:
        secret.reveal()
    except Unreadable:
        return False
    return True


def holders(*, lock: bool = False) -> Iterator[tuple[Model, list[str]]]:
    """Each row that can hold secrets, with the names of those fields."""
    for model in apps.get_models():
        if names := [each.name for each in model._meta.fields if isinstance(each, EncryptedText)]:
            rows = model._default_manager.all()
            yield from (
                (row, names) for row in (rows.select_for_update(no_key=True) if lock else rows)
            )


def unreadable() -> list[str]:
    return [
        f"{row._meta.verbose_name} “{row}”"
        for row, names in holders()
        if not all(opens(getattr(row, name)) for name in names)
    ]


@transaction.atomic
def rekey() -> int:
    """Encrypt every secret with the current key. Returns how many rows hold one."""
    if closed := unreadable():
        raise Refused(
            f"No key opens the secrets of {', '.join(closed)}. Add the earlier key to "
            "FLEETWEB_SECRET_KEY_FALLBACKS, or enter those secrets again."
        )
    rows = list(holders(lock=True))
    for row, names in rows:
        row.save(update_fields=names)
    log.record("secrets.rekey", actor=None, subject="Stored secrets")
    return len(rows)
