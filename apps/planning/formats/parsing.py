"""Turns a JSON or YAML file into plain values, within limits that keep a refusal quick."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from apps.planning.documents import Document
from apps.planning.errors import Invalid
from apps.planning.formats.values import shown

MAX_BYTES = 2_000_000
MAX_DEPTH = 32
MAX_VALUES = 100_000

TOO_DEEP = f"The file nests more than {MAX_DEPTH} levels deep."
TOO_MANY = f"The file holds more than {MAX_VALUES:,} values, counting what its aliases repeat."
YAML_NULLS = ("", "~", "null", "Null", "NULL")
# Causes that the parser's own message does not name.
SLIPS = {
    r"^```": "Remove the ``` lines around the text.",
    r"^ *\t": "Indent with spaces, not tabs.",
    r"^ *(//|/\*)": "Remove the comment: JSON has none, and YAML's begin with #.",
    r"\xa0": "Replace the no-break spaces, which come with text copied from a web page.",
}
# libyaml is some ten times faster, but a build from source may lack it.
YAML_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Unreadable(Invalid):
    """A problem with the file as a whole."""

    def __init__(self, problem: str) -> None:
        super().__init__({"": problem})


def check_size(data: bytes) -> None:
    if len(data) > MAX_BYTES:
        raise Unreadable(f"The file is larger than {MAX_BYTES // 1_000_000} MB.")


def load_documents(data: bytes) -> list[object]:
    try:
        documents = [json.loads(data, object_pairs_hook=_mapping)]
    except json.JSONDecodeError as error:
        # YAML would accept some broken JSON, and read it as something else.
        if error.doc.lstrip().startswith(("{", "[")):
            raise Unreadable(
                f"This is not valid JSON. Line {error.lineno}, column {error.colno}: {error.msg}."
            ) from None
        documents = _load_yaml(data, error.doc)
    except UnicodeError:
        raise Unreadable("This is not UTF-8 or UTF-16 text. Save the file as UTF-8.") from None
    except ValueError:
        raise Unreadable("The file holds a number that is too long.") from None
    except RecursionError:
        raise Unreadable(TOO_DEEP) from None
    _check_shape(documents)
    return [document for document in documents if document is not None]


def _mapping(pairs: list[tuple[str, Any]], where: str = "one object") -> Document:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise Unreadable(f"“{shown(key)}” is given twice in {where}. Keep one.")
        mapping[key] = value
    return mapping


def _check_shape(level: list[Any]) -> None:
    count = 0
    for _ in range(MAX_DEPTH + 1):
        count += len(level)
        if count > MAX_VALUES:
            raise Unreadable(TOO_MANY)
        level = [
            child
            for value in level
            if isinstance(value, dict | list)
            for child in (value.values() if isinstance(value, dict) else value)
        ]
    if level:
        raise Unreadable(TOO_DEEP)


def _load_yaml(data: bytes, text: str) -> list[Any]:
    try:
        return _YamlBuilder(yaml.parse(data, YAML_PARSER)).documents()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        so_far = "\n".join(text.splitlines()[:line])
        hints = [hint for slip, hint in SLIPS.items() if re.search(slip, so_far, re.MULTILINE)]
        problem = f"This is not valid YAML. Line {line}: {error.problem}."
        raise Unreadable(" ".join([problem, *hints])) from None
    except yaml.YAMLError:
        raise Unreadable("This is not JSON or YAML text. Save the file as UTF-8.") from None


class _YamlBuilder:
    """Builds from the parser's events, so that limits apply before anything expands.

    Scalars stay text: a YAML loader would turn `22:00` into 1320, `1.30` into 1.3, `on` into true.
    """

    def __init__(self, events: Iterator[Any]) -> None:
        self.events = events
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.count = 0

    def documents(self) -> list[Any]:
        return [self._value(event, 0) for event in self.events if isinstance(event, yaml.NodeEvent)]

    def _value(self, event: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise Unreadable(TOO_DEEP)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise Unreadable(f"{_line(event)}: *{shown(event.anchor)} is not defined above.")
            value, size = self.anchors[event.anchor]
            self._count(size)
            return value
        before = self.count
        self._count(1)
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in YAML_NULLS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._children(depth)
        else:
            value = _yaml_mapping(self._children(depth), _line(event))
        if event.anchor:
            self.anchors[event.anchor] = value, self.count - before
        return value

    def _children(self, depth: int) -> list[Any]:
        children = []
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            children.append(self._value(event, depth + 1))
        return children

    def _count(self, values: int) -> None:
        self.count += values
        if self.count > MAX_VALUES:
            raise Unreadable(TOO_MANY)


def _yaml_mapping(children: list[Any], line: str) -> Document:
    keys = children[::2]
    if not all(isinstance(key, str) for key in keys):
        raise Unreadable(f"{line}: a key is not text. If this is a template, render it first.")
    mapping = _mapping(list(zip(keys, children[1::2], strict=True)), f"the block at {line.lower()}")
    merged = mapping.pop("<<", [])
    for source in merged if isinstance(merged, list) else [merged]:
        if not isinstance(source, dict):
            raise Unreadable(f"{line}: “<<” can only merge a mapping.")
        for key, value in source.items():
            mapping.setdefault(key, value)
    return mapping


def _line(event: Any) -> str:
    return f"Line {event.start_mark.line + 1}"
