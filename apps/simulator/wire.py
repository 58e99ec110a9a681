"""How Resource Manager spells documents, times and errors."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

Document = dict[str, Any]

PREVIEW_API = "2026-06-02-preview"
PREVIEW_FIELDS = frozenset(
    {
        "failureCount",
        "lastTriggerMessage",
        "maxAllowedFailures",
        "memberSelector",
        "scheduledStartProperties",
    }
)


@dataclass(slots=True)
class Reply:
    body: Document | None = None
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class ArmError(Exception):
    """A refusal. AKS sends its own `bare`, without the `error` wrapper."""

    def __init__(self, status: int, code: str, message: str, *, bare: bool = False) -> None:
        super().__init__(f"{code}: {message}")
        error = problem(code, message)
        body = {**error, "details": None, "subcode": ""} if bare else {"error": error}
        self.reply = Reply(body, status)


def invalid(message: str) -> ArmError:
    return ArmError(400, "InvalidParameter", message)


def conflict(message: str) -> ArmError:
    return ArmError(409, "OperationNotAllowed", message)


def not_found(resource_id: str) -> ArmError:
    return ArmError(404, "ResourceNotFound", f"The resource '{resource_id}' was not found.")


def problem(code: str, message: str) -> Document:
    return {"code": code, "message": message}


def stamp(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z") if moment else None


def compact(**fields: Any) -> Document:
    """Azure leaves out what is unset."""
    return {key: value for key, value in fields.items() if value is not None and value != []}


def as_seen_by(api_version: str, document: Any) -> Any:
    """Remove what a Fleet API version older than the newest preview has no words for."""
    if api_version >= PREVIEW_API and api_version.endswith("-preview"):
        return document
    hidden = PREVIEW_FIELDS if api_version >= "2026" else PREVIEW_FIELDS | {"maxConcurrency"}
    return _without(hidden, document)


def _without(hidden: frozenset[str], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without(hidden, item) for key, item in value.items() if key not in hidden}
    if isinstance(value, list):
        return [
            _without(hidden, item)
            for item in value
            if not (isinstance(item, dict) and item.get("type") == "ScheduledStart")
        ]
    return value
