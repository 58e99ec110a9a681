"""Checks on a request body that run before any field is validated or any row is read."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from rest_framework import serializers
from rest_framework.exceptions import ParseError

from apps.planning.formats.parsing import MAX_VALUES
from apps.planning.formats.values import UNSTORABLE, shown

MAX_LIST_ITEMS = 20_000
# For lists whose items each cost a nested serializer or a query.
MAX_LIST_OBJECTS = 2_000
MAX_DICT_KEYS = 1_000
# Above the limit for files, which a body can contain.
MAX_DEPTH = 64

type AnyField = serializers.Field[Any, Any, Any, Any]
type FieldPath = tuple[object, ...]
type FieldErrors = Iterator[tuple[str, str]]


def iter_body_errors(serializer: serializers.Serializer[Any], data: Any) -> FieldErrors:
    """Yield a field path and a message for each exceeded limit and each unstorable string."""
    if next(islice(_iter_values(data), MAX_VALUES, None), None):
        yield _format_path(()), f"The body has more than the limit of {MAX_VALUES:,} values."
        return
    yield from _iter_length_errors(serializer, data, ())
    for path, value in _iter_values(data):
        # PostgreSQL stores neither, and an error that quoted half a surrogate could not be sent.
        if any(isinstance(text, str) and UNSTORABLE.search(text) for text in (value, *path[-1:])):
            yield _format_path(path), "Text cannot hold a NUL or half a surrogate pair."


def get_max_length(field: AnyField) -> int | None:
    """Return the item limit of a list or dict field, or None for any other field."""
    match field:
        case serializers.DictField():
            return MAX_DICT_KEYS
        case serializers.ManyRelatedField():
            return MAX_LIST_OBJECTS
        case serializers.MultipleChoiceField():
            return MAX_LIST_ITEMS
        case serializers.ListField() | serializers.ListSerializer():
            has_objects = isinstance(field.child, serializers.BaseSerializer)
            default = MAX_LIST_OBJECTS if has_objects else MAX_LIST_ITEMS
            return getattr(field, "max_length", None) or default
    return None


def _iter_length_errors(field: AnyField, value: Any, path: FieldPath) -> FieldErrors:
    if not isinstance(value, dict | list):
        return
    if isinstance(field, serializers.Serializer):
        if isinstance(value, dict):
            for name in field.fields.keys() & value.keys():
                yield from _iter_length_errors(field.fields[name], value[name], (*path, name))
    elif (max_length := get_max_length(field)) is not None and len(value) > max_length:
        message = (
            f"Ensure this field has no more than {max_length:,} elements. It has {len(value):,}."
        )
        yield _format_path(path), message
    elif child := getattr(field, "child", None):
        for key, item in _iter_items(value):
            yield from _iter_length_errors(child, item, (*path, key))


def _iter_values(data: Any) -> Iterator[tuple[FieldPath, Any]]:
    """Yield every value in `data` with its path, breadth first."""
    yield (), data
    containers: deque[tuple[FieldPath, Any]] = deque([((), data)])
    while containers:
        path, container = containers.popleft()
        if len(path) >= MAX_DEPTH:
            raise ParseError(f"The JSON is nested too deeply. The limit is {MAX_DEPTH} levels.")
        for key, value in _iter_items(container):
            yield (entry := ((*path, key), value))
            if isinstance(value, dict | list):
                containers.append(entry)


def _iter_items(value: Any) -> Iterable[tuple[object, Any]]:
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list) else ()


def _format_path(path: FieldPath) -> str:
    return ".".join(map(shown, path)) or "non_field_errors"
