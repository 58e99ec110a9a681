"""The in-process cache for parsed data. Each key holds every input that its parse reads."""

import hashlib
from collections.abc import Callable, Hashable
from functools import wraps
from threading import Lock

from cachetools import LRUCache
from django.db.models import JSONField, QuerySet, TextField
from django.db.models.functions import Cast

from apps.mirror.models import Resource


class ParseCache[T]:
    """A thread-safe LRU cache. Callers share its values and must not mutate them."""

    def __init__(self, max_size: int) -> None:
        self._values, self._lock = LRUCache[Hashable, T](max_size), Lock()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            return self._values.get(key)

    def put(self, key: Hashable, value: T) -> T:
        with self._lock:
            self._values[key] = value
        return value

    def clear(self) -> None:
        with self._lock:
            self._values.clear()


def per_version[R: Resource, T](most: int) -> Callable[[Callable[[R], T]], Callable[[R], T]]:
    """Cache a function of a row's document alone, by the document's digest."""

    def decorate(parse: Callable[[R], T]) -> Callable[[R], T]:
        cache = ParseCache[T](most)

        @wraps(parse)
        def parse_cached(row: R) -> T:
            if (value := cache.get(row.digest)) is not None:
                return value
            if "document" in row.get_deferred_fields():  # It may have changed since.
                row.refresh_from_db(fields=["document", "digest"])
            return cache.put(row.digest, parse(row)) if row.digest else parse(row)

        return parse_cached

    return decorate


def parse_rows[R: Resource, T](
    rows: QuerySet[R], parse: Callable[[R], T | None], cache: ParseCache[T]
) -> dict[str, T]:
    """Return `parse(row)` by row key, loading only the documents that `cache` lacks.

    `parse` may read the document, the columns derived from it, and any other JSON column. The
    cache key covers all of those, so a new JSON column needs no change here.
    """
    json_texts = {
        f"{field.name}_text": Cast(field.name, TextField())
        for field in rows.model._meta.fields
        if isinstance(field, JSONField) and field.name != "document"
    }
    columns = ("key", "digest", *json_texts)
    rows = rows.order_by().annotate(**json_texts)
    values = {inputs[0]: cache.get(_hash_inputs(inputs)) for inputs in rows.values_list(*columns)}
    if missing_keys := [key for key, value in values.items() if value is None]:
        for row in rows.filter(key__in=missing_keys):
            if (value := parse(row)) is not None:
                inputs = tuple(getattr(row, column) for column in columns)
                values[row.key] = cache.put(_hash_inputs(inputs), value)
    return {key: value for key, value in values.items() if value is not None}


def _hash_inputs(inputs: tuple[str | None, ...]) -> bytes:
    # Neither a resource ID nor JSON text contains NUL, and JSON text is never empty.
    return hashlib.blake2b("\0".join(text or "" for text in inputs).encode()).digest()
