"""What Bicep and Terraform have in common: nested blocks, in which text must stay text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

IDENTIFIER = re.compile(r"(?!(for|if|true|false|null)$)[A-Za-z_]\w*", re.ASCII)
ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


@dataclass(frozen=True, slots=True)
class Code:
    """An expression of ours, to be written without quotes."""

    text: str


def block(brackets: str, entries: Iterable[str]) -> str:
    lines = [f"  {line}" if line else "" for entry in entries for line in entry.split("\n")]
    return "\n".join([brackets[0], *lines, brackets[1]]) if lines else brackets


def escape(text: str, quote: str, unprintable: str) -> str:
    """`unprintable` formats a code point."""
    escapes = ESCAPES | {quote: f"\\{quote}"}
    return "".join(
        escapes.get(char) or (char if char.isprintable() else unprintable.format(ord(char)))
        for char in text
    )
