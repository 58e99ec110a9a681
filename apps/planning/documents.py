"""Reading Azure's JSON, in which anything may be absent or null."""

from datetime import UTC, datetime
from typing import Any

Document = dict[str, Any]


def dig(document: Any, *path: str, default: Any = None) -> Any:
    for key in path:
        document = document.get(key) if isinstance(document, dict) else None
    return default if document is None else document


def moment(text: str | None) -> datetime | None:
    try:
        parsed = datetime.fromisoformat(text) if text else None
    except TypeError, ValueError:
        return None
    return parsed.replace(tzinfo=UTC) if parsed and not parsed.tzinfo else parsed
