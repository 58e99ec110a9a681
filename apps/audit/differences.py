"""An entry's before and after, as the fields that differ."""

import json
from collections.abc import Iterator
from typing import Any

from apps.planning.differences import Difference

EMPTY: tuple[Any, ...] = (None, "", [], {})


def differences(before: Any, after: Any) -> list[Difference]:
    old, new = dict(_fields("", before)), dict(_fields("", after))
    return [
        Difference(path, old.get(path, ""), new.get(path, ""))
        for path in new | old
        if old.get(path) != new.get(path)
    ]


def in_words(before: Any, after: Any) -> str:
    """For a file or a table's cell."""
    return "; ".join(
        f"{each.what or 'value'}: {each.before or '(none)'} → {each.after or '(none)'}"
        for each in differences(before, after)
    )


def _fields(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if value in EMPTY:
        return
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _fields(f"{path}.{name}" if path else name, inner)
    elif not isinstance(value, list):
        yield path, _text(value)
    elif names := _names(value):
        # By name, so that adding a stage does not look like changing all that follow it.
        yield path, ", ".join(names)
        for name, item in zip(names, value, strict=True):
            yield from _fields(f"{path}[{name}]", item | {"name": None})
    elif any(isinstance(item, dict) for item in value):
        for number, item in enumerate(value, 1):
            yield from _fields(f"{path}[{number}]", item)
    else:
        yield path, ", ".join(map(_text, value))


def _names(items: list[Any]) -> list[str]:
    """Empty unless every item has a name of its own."""
    names = [str(item["name"]) for item in items if isinstance(item, dict) and item.get("name")]
    return names if len(set(names)) == len(items) else []


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
