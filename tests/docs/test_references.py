"""What the manual's prose names exists: links, API requests, commands and variables."""

import re

import pytest
from django.core.management import get_commands, load_command_class
from django.urls import resolve
from django.utils.text import slugify

from tests.docs.manual import PAGES, ROOT

WINDOW = "aksManagedAutoUpgradeSchedule"
TEXT = "\n".join(page.read_text() for page in PAGES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        headings = re.findall(r"^#+ (.+)", target.read_text(), re.M) if anchor else []
        if not target.exists() or (anchor and anchor not in map(slugify, headings)):
            broken.append(link)
    assert broken == []


def test_the_api_takes_each_request_that_is_named():
    named = re.findall(r"`(GET|POST|PUT|PATCH|DELETE) (?:/api/v1/)?([\w{}./-]+/)", TEXT)
    assert named
    for method, path in named:
        path = re.sub(r"{\w+}", "1", path.replace("{minor}", "1.36").replace("{name}", WINDOW))
        view = resolve(f"/api/v1/{path}").func
        assert method.lower() in getattr(view, "actions", dir(view.cls)), (method, path)


def test_each_command_that_is_named_takes_its_options():
    table = (ROOT / "docs/configuration.md").read_text().partition("## Commands")[2]
    listed = re.findall(r"^\| `([a-z]+)\b([^`]*)`", table.partition("\n## ")[0], re.M)
    assert listed
    for name, rest in listed + re.findall(r"`fleetweb ([a-z]+)([^`]*)`", TEXT):
        if name != "help":
            parser = load_command_class(get_commands()[name], name).create_parser("fleetweb", name)
            options = set(re.findall(r"--[\w-]+", rest))
            assert options <= set(re.findall(r"--[\w-]+", parser.format_help())), name


def test_every_variable_that_is_read_is_in_the_manual():
    def variables(text):
        return set(re.findall(r"FLEETWEB_(?!TEST_)[A-Z_]*[A-Z]\b", text))

    source = "".join(file.read_text() for file in ROOT.glob("fleetweb/*.py"))
    assert variables(TEXT) >= variables(source)
