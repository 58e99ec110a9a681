"""Data that readiness fetches on demand. Checks never receive expired or failed data."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from apps.planning import wording
from apps.planning.documents import Document
from apps.planning.readiness.findings import SYNC

if TYPE_CHECKING:
    from apps.planning.readiness.situation import Subject

# A read time further in the future than this means that the clock has stepped back.
MAX_CLOCK_SKEW = timedelta(minutes=1)


class AzureReader(Protocol):
    def fetch(self, path: str, **query: str) -> Document: ...

    def list_all(self, path: str, **query: str) -> list[Document]: ...


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class DataSource[T]:
    kind: str
    title: str
    # The lower-case resource IDs to fetch for one member.
    keys: Callable[[Subject], Iterable[str]]
    fetch: Callable[[AzureReader, str], list[Document]]
    parse: Callable[[list[Document]], T]
    # Older data is fetched again when a preview, a start or an active run needs it.
    refresh_interval: timedelta
    max_age: timedelta
    uses_aks_request_limit: bool = False
    remedy: str = SYNC


class FetchRecord(NamedTuple):
    """The `items` of the last successful fetch, and the `error` of the last attempt."""

    source: DataSource[Any]
    key: str
    items: list[Document]
    read_at: datetime | None
    error: str = ""


@dataclass(frozen=True)
class Read[T]:
    value: T
    at: datetime


class Unavailable(NamedTuple):
    reason: str = "has not been read."  # Completes a sentence that starts with the data's title.
    read_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Evidence:
    _results: Mapping[tuple[str, str], Read[Any] | Unavailable] = field(default_factory=dict)

    @staticmethod
    def from_records(records: Iterable[FetchRecord], now: datetime) -> Evidence:
        results: dict[tuple[str, str], Read[Any] | Unavailable] = {}
        for source, key, items, read_at, error in records:
            if unavailable := check_freshness(read_at, error, source.max_age, now):
                results[source.kind, key] = unavailable
            elif read_at:
                results[source.kind, key] = Read(source.parse(items), read_at)
        return Evidence(results)

    def get[T](self, source: DataSource[T], key: str) -> Read[T] | None:
        """Return None if the data is missing or expired, or if its last fetch failed."""
        result = self._results.get((source.kind, key))
        return result if isinstance(result, Read) else None

    def get_unavailable(self, source: DataSource[Any], key: str) -> Unavailable | None:
        """Return why `get` returns None for the same arguments."""
        result = self._results.get((source.kind, key), Unavailable())
        return result if isinstance(result, Unavailable) else None


def check_freshness(
    read_at: datetime | None, error: str, max_age: timedelta, now: datetime
) -> Unavailable | None:
    """Return why data that was last read at `read_at` cannot pass a check, or None if it can."""
    if error:
        return Unavailable(f"could not be read. {error}", read_at)
    if not read_at:
        return Unavailable()
    if read_at > now + MAX_CLOCK_SKEW:
        return Unavailable("has an unknown age, because its read time is in the future.")
    if now - read_at > max_age:
        return Unavailable(f"is past its maximum age of {wording.duration(max_age)}.", read_at)
    return None
