"""Finds the strategies in a file: stages JSON, `az` output, an ARM body or ASO YAML."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from apps.planning import wording
from apps.planning.documents import Document
from apps.planning.errors import Invalid
from apps.planning.formats.kinds import describe_document, describe_text
from apps.planning.formats.parsing import Unreadable, check_size, load_documents
from apps.planning.formats.stages_reader import Tolerated
from apps.planning.formats.values import fold, name_problem, shown, suggestion
from apps.planning.strategy import Stages
from apps.planning.strategy_rules import clean_stages

EXPECTED = (
    "Use the stages JSON of “az fleet”, the “show” output or ARM body of a strategy or run, "
    "or Azure Service Operator YAML."
)
ASO_HOLDERS = ("FleetsUpdateStrategy", "FleetsUpdateRun")
ASO_SPEC = (
    "azureName",
    "managedClusterUpdate",
    "operatorSpec",
    "owner",
    "strategy",
    "updateStrategyReference",
)


@dataclass(frozen=True, slots=True)
class ImportedStrategy:
    name: str  # Empty when the file gives none that Azure would accept.
    stages: Stages


def read_stages(value: object, name: str = "", keep_unknown: Tolerated = False) -> Stages:
    """A `stages` field: the list, or a whole file as an object or as its text."""
    if not isinstance(value, str | dict):
        return clean_stages(value, keep_unknown=keep_unknown)
    try:
        text = value if isinstance(value, str) else json.dumps(value)
        return read_strategy(text, name, keep_unknown).stages
    except Unreadable as error:
        raise Invalid({"stages": str(error)}) from None


def read_strategy(
    data: bytes | str, name: str = "", keep_unknown: Tolerated = False
) -> ImportedStrategy:
    """The file's only strategy, or of several, the one with this name."""
    found = read_strategies(data, keep_unknown)
    chosen = found if len(found) == 1 else [each for each in found if name and each.name == name]
    if len(chosen) != 1:
        names = wording.some((each.name or "one with no name" for each in found), most=20)
        raise Unreadable(f"The file holds {len(found)} strategies: {names}. Name the one to take.")
    return chosen[0]


def read_strategies(data: bytes | str, keep_unknown: Tolerated = False) -> list[ImportedStrategy]:
    """Return at least one strategy, or raise Invalid. Other resources beside them are skipped."""
    if isinstance(data, str):
        data = data.encode(errors="surrogatepass")
    check_size(data)
    try:
        entries = [entry for document in load_documents(data) for entry in _entries(document)]
    except Unreadable:
        if kind := describe_text(data):
            raise _wrong_kind(kind) from None
        raise
    strategies = []
    for number, entry in enumerate(entries, start=1):
        try:
            if (holder := _holder(entry)) is not None:
                stages = clean_stages(holder, keep_unknown=keep_unknown)
                strategies.append(ImportedStrategy(_name(entry), stages))
        except Invalid as error:
            label = f"{_name(entry) or f'document {number}'}: " if len(entries) > 1 else ""
            raise Invalid({label + path: text for path, text in error.problems.items()}) from None
    if not strategies:
        kinds = list(dict.fromkeys(filter(None, map(describe_document, entries))))
        raise _wrong_kind(" and ".join(kinds[:5]) or describe_text(data))
    return strategies


def _entries(document: object) -> Iterator[Document]:
    """Unwraps the lists that `az`, Resource Manager and kubectl print."""
    if isinstance(document, list):
        if any(map(_is_resource, document)):
            yield from (entry for item in document for entry in _entries(item))
        elif any(isinstance(item, dict) for item in document):
            yield {"stages": document}
    elif isinstance(document, dict):
        listed = _get(document, "value") or _get(document, "items")
        if isinstance(listed, list) and _get(document, "stages") is None:
            yield from _entries(listed)
        else:
            yield document


def _is_resource(item: object) -> bool:
    return isinstance(item, dict) and bool(
        describe_document(item)
        or any(_get(item, key) for key in ("stages", "strategy", "properties"))
    )


def _holder(entry: Document) -> object:
    """What should hold the stages, or None if this is another kind of document."""
    if _get(entry, "kind") in ASO_HOLDERS:
        return _aso_holder(entry)
    body = _get(entry, "properties") or entry
    if not isinstance(body, dict):
        return None
    if (strategy := _get(body, "strategy")) is not None:
        return strategy
    if _get(body, "stages") is not None or _resembling("stages", body):
        return {key: value for key, value in body.items() if fold(key) != "name"}
    if key := _resembling("strategy", body) or _resembling("properties", body):
        raise Invalid({shown(key): f"Unknown field. {suggestion(key, ['strategy', 'properties'])}"})
    return None


def _aso_holder(manifest: Document) -> object:
    spec = _get(manifest, "spec")
    if not isinstance(spec, dict):
        raise Invalid({"spec": "This is required."})
    known = set(map(fold, ASO_SPEC))
    if unknown := [key for key in spec if fold(key) not in known]:
        raise Invalid(
            {
                f"spec.{shown(key)}": f"Unknown field. {suggestion(key, ASO_SPEC)}"
                for key in unknown[:20]
            }
        )
    strategy = _get(spec, "strategy")
    if strategy is None and _get(manifest, "kind") == "FleetsUpdateStrategy":
        raise Invalid({"spec.strategy": "This is required."})
    return strategy


def _resembling(word: str, body: Document) -> str | None:
    keys = {
        fold(key): key for key, value in body.items() if value and isinstance(value, dict | list)
    }
    close = get_close_matches(word, keys, n=1, cutoff=0.8)
    return keys[close[0]] if close else None


def _name(entry: Document) -> str:
    name = (
        _get(_get(entry, "spec"), "azureName")
        or _get(_get(entry, "metadata"), "name")
        or _get(entry, "name")
    )
    return name if isinstance(name, str) and not name_problem(name) else ""


def _get(document: object, field: str) -> Any:
    """PowerShell capitalises keys and the Python SDK writes them in snake_case."""
    if not isinstance(document, dict):
        return None
    wanted = fold(field)
    found = [value for key, value in document.items() if fold(key) == wanted]
    if len(found) > 1:
        raise Unreadable(f"“{field}” is given twice, in two spellings. Keep one.")
    return found[0] if found else None


def _wrong_kind(kind: str | None) -> Unreadable:
    verdict = f"This is {kind}, not a strategy." if kind else "This file holds no strategy."
    return Unreadable(f"{verdict} {EXPECTED}")
