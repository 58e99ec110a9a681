from contextvars import ContextVar
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser

from apps.audit.models import Entry

SYSTEM = "fleetweb"
# Not a door of ours: we only saw the change afterwards.
AZURE = "azure"
DOORS = ("page", "api", "command", "worker", AZURE)

# The door that the current action came through: page, api, command or worker.
via: ContextVar[str] = ContextVar("via", default="worker")
request_id: ContextVar[str] = ContextVar("request_id", default="")


def record(
    action: str,
    *,
    actor: AbstractBaseUser | str | None,
    subject: str,
    key: str = "",
    topic: str = "",
    door: str = "",
    reason: str = "",
    before: Any = None,
    after: Any = None,
) -> Entry:
    """Call this in the transaction that makes the change."""
    return Entry.objects.create(
        actor=str(actor or SYSTEM)[:150],
        via=door or via.get(),
        request_id=request_id.get(),
        action=action,
        subject=subject,
        key=key,
        topic=topic,
        reason=reason,
        before=before,
        after=after,
    )
