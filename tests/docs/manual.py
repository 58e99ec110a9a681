"""The manual's pages and their fenced examples."""

import re
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


class Example(NamedTuple):
    page: str
    language: str
    text: str


EXAMPLES = [
    Example(page.stem, language, dedent(text))
    for page in PAGES
    for language, text in re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.S | re.M)
]
taken = set()


def given(**wanted):
    """Hand a test its examples, each named as "page language" or "page language some words".

    The first that matches is taken. A page's shell examples build on each other, so all are.
    """

    def take(name):
        page, language, words = [*name.split(maxsplit=2), ""][:3]
        found = [each for each in EXAMPLES if each[:2] == (page, language) and words in each.text]
        found = found if language == "sh" else found[:1]
        assert found, f"The manual has no example “{name}”."
        taken.update(found)
        return "".join(each.text for each in found)

    texts = [take(name) for name in wanted.values()]
    return pytest.mark.parametrize(list(wanted), [texts], ids=["as printed"])
