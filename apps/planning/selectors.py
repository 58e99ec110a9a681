"""Kubernetes label selectors, as a strategy's `memberSelector.byLabel` holds them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

KEY = r"(?:[a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9](?:[-\w.]*[A-Za-z0-9])?"
VALUE = r"(?:[A-Za-z0-9](?:[-\w.]*[A-Za-z0-9])?)?"
PRESENCE = re.compile(rf"(!?)\s*({KEY})", re.ASCII)
EQUALITY = re.compile(rf"({KEY})\s*(==|!=|=)\s*({VALUE})", re.ASCII)
MEMBERSHIP = re.compile(rf"({KEY})\s+(in|notin)\s*\(([-\w.,\s]*)\)", re.ASCII)
TERM = re.compile(r"(?:[^,(]|\([^)]*\)?)+")


@dataclass(frozen=True, slots=True)
class Requirement:
    key: str
    values: frozenset[str] | None  # None asks only that the key be there.
    negated: bool

    def met_by(self, labels: Mapping[str, str]) -> bool:
        found = self.key in labels if self.values is None else labels.get(self.key) in self.values
        return found != self.negated


@lru_cache(maxsize=1024)
def parse(selector: str) -> tuple[Requirement, ...]:
    """Raises ValueError, naming the term that is not a requirement."""
    terms = TERM.findall(selector)
    if ",".join(terms) != selector:
        raise ValueError("A comma has no label requirement beside it.")
    return tuple(_requirement(term.strip()) for term in terms)


def matches(selector: str, labels: Mapping[str, str]) -> bool:
    """A selector that we cannot read selects nobody."""
    try:
        return all(requirement.met_by(labels) for requirement in parse(selector))
    except ValueError:
        return False


def _requirement(term: str) -> Requirement:
    if match := PRESENCE.fullmatch(term):
        return Requirement(match[2], None, negated=bool(match[1]))
    if match := EQUALITY.fullmatch(term):
        return Requirement(match[1], frozenset([match[3]]), negated=match[2] == "!=")
    if match := MEMBERSHIP.fullmatch(term):
        values = frozenset(value.strip() for value in match[3].split(","))
        return Requirement(match[1], values, negated=match[2] == "notin")
    raise ValueError(f"“{term}” is not a label requirement such as env=prod or tier in (web, db).")
