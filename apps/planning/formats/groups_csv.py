"""The CSV that assigns groups and labels to members, and cells that a spreadsheet will not run."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from apps.planning.errors import Invalid
from apps.planning.formats.parsing import Unreadable, check_size
from apps.planning.formats.values import name_problem, shown

MAX_ROWS = 5000
MAX_LINES_ABOVE_HEADER = 50
MAX_PROBLEMS = 50
DELIMITERS = ",;\t"
CODE_FENCE = "```"  # Ends a table that was copied from Markdown.
# In order of preference: an export may have both a member's name and its cluster's.
MEMBER_COLUMNS = ("member", "name", "cluster")
GROUP_COLUMN, LABELS_COLUMN = "group", "labels"
# `name=value` and the separator after it. In `a= b=c`, the value of `a` is empty.
LABEL = re.compile(r"([^\s,;=]++)\s*+=(?:\s*+([^\s,;=]++)(?!\s*=))?+(?:[\s,;]++|$)")
FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff1d\uff0b\uff0d\uff20]")

Row = tuple[int, list[str]]


@dataclass(frozen=True, slots=True)
class Assignment:
    line: int
    member: str  # A member's or its cluster's name, in lower case.
    group: str  # Empty takes the member out of its group.
    labels: dict[str, str] | None = None  # None if the file has no labels column.


def safe_cell(value: object) -> str:
    """An apostrophe makes a spreadsheet show, not run, what looks like a formula."""
    text = "" if value is None else str(value)
    return f"'{text}" if not isinstance(value, int | float) and FORMULA.match(text) else text


def read_assignments(data: bytes) -> list[Assignment]:
    """Return each member once, or raise Invalid with problems keyed `line N`."""
    titles, rows = _table(data)
    header = _normalize_header(titles)
    assignments: dict[str, Assignment] = {}
    problems: dict[str, str] = {}
    for line, cells in rows:
        try:
            found = _assignment(line, cells, header)
            first = assignments.setdefault(found.member, found)
            if first.group != found.group:
                place = f"in “{first.group}”" if first.group else "in no group"
                raise ValueError(
                    f"Line {first.line} puts “{shown(first.member)}” {place}. Keep one."
                )
            if first.labels != found.labels:
                raise ValueError(
                    f"Line {first.line} gives “{shown(first.member)}” other labels. Keep one."
                )
        except ValueError as error:
            problems[f"line {line}"] = str(error)
    if problems:
        raise Invalid(dict(islice(problems.items(), MAX_PROBLEMS)))
    if not assignments:
        raise Unreadable("The file has a header but no members below it.")
    return list(assignments.values())


def list_ignored_columns(data: bytes) -> list[str]:
    titles, _ = _table(data)
    used = {_member_column(_normalize_header(titles)), GROUP_COLUMN, LABELS_COLUMN}
    return [shown(title) for title in titles if title and title.lower() not in used]


def format_assignments(assignments: Sequence[Assignment]) -> str:
    """Return a CSV from which `read_assignments` reads the same members, groups and labels."""
    has_labels = any(assignment.labels is not None for assignment in assignments)
    column_count, output = 3 if has_labels else 2, io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow([MEMBER_COLUMNS[0], GROUP_COLUMN, LABELS_COLUMN][:column_count])
    for assignment in assignments:
        labels = " ".join(map("=".join, sorted((assignment.labels or {}).items())))
        writer.writerow([assignment.member, assignment.group, labels][:column_count])
    return output.getvalue()


def _normalize_header(titles: list[str]) -> list[str]:
    return [title.lower() for title in titles]


def _table(data: bytes) -> tuple[list[str], list[Row]]:
    """The delimiter is the one that reveals the header; whatever stands above that is a title."""
    check_size(data)
    # Names and labels are ASCII, so a legacy encoding can only spoil columns that we ignore.
    text = data.decode(json.detect_encoding(data), errors="replace")
    declared = re.match(r'"?sep=([^\s"])', text, re.IGNORECASE)
    for delimiter in DELIMITERS + (declared[1] if declared else ""):
        for line, titles in islice(_rows(text, delimiter), MAX_LINES_ABOVE_HEADER + 1):
            header = _normalize_header(titles)
            if GROUP_COLUMN in header and _member_column(header):
                _check_header(line, header)
                return titles, _body(text, delimiter, line, header)
    raise Unreadable(
        "No header row was found. Use a CSV file with a column named “group” and one named "
        "“member”, “name” or “cluster”."
    )


def _check_header(line: int, header: list[str]) -> None:
    for column in (_member_column(header), GROUP_COLUMN, LABELS_COLUMN):
        if header.count(column) > 1:
            raise Invalid({f"line {line}": f"Two columns are named “{column}”. Keep one."})


def _body(text: str, delimiter: str, header_line: int, header: list[str]) -> list[Row]:
    body = []
    # An open quote would silently swallow the rows below it, and with them this added empty one.
    for line, cells in _rows(f"{text}\n\n", delimiter):
        has_values = any(cell not in {"", CODE_FENCE} for cell in cells)
        if line > header_line and has_values and _normalize_header(cells) != header:
            body.append((line, cells))
        if len(body) > MAX_ROWS:
            raise Unreadable(f"The file has more than {MAX_ROWS:,} rows.")
    if cells:
        raise Invalid({f"line {line}": "A quote opens here and never closes."})
    return body


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip().removeprefix("'").strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise Invalid({f"line {line}": f"This is not valid CSV: {error}."}) from None


def _member_column(header: list[str]) -> str:
    return next((column for column in MEMBER_COLUMNS if column in header), "")


def _assignment(line: int, cells: list[str], header: list[str]) -> Assignment:
    member_at, group_at = header.index(_member_column(header)), header.index(GROUP_COLUMN)
    if len(cells) <= max(member_at, group_at):
        raise ValueError("This row is too short. To clear a group, leave its cell empty.")
    if any(cells[len(header) :]):
        raise ValueError(
            "This row has more cells than the header. Quote a cell that holds a comma."
        )
    member, group = cells[member_at].lower(), cells[group_at].lower()
    if not member:
        raise ValueError("This row names no member.")
    if character := next((character for character in member if not character.isprintable()), ""):
        raise ValueError(f"The member's name has the invisible character U+{ord(character):04X}.")
    if group and (problem := name_problem(group)):
        raise ValueError(f"“{shown(group)}” cannot name a group. {problem}")
    if LABELS_COLUMN not in header:
        return Assignment(line, member, group)
    if len(cells) <= (labels_index := header.index(LABELS_COLUMN)):
        raise ValueError("This row is too short. To remove its labels, leave their cell empty.")
    return Assignment(line, member, group, _parse_labels(cells[labels_index]))


def _parse_labels(cell: str) -> dict[str, str]:
    labels, offset = {}, 0
    while offset < len(cell):
        if not (match := LABEL.match(cell, offset)):
            raise ValueError(
                f"“{shown(cell)}” is not a list of labels. Write them like env=prod tier=web."
            )
        if match[1] in labels:
            raise ValueError(f"The label “{shown(match[1])}” is given twice. Keep one.")
        labels[match[1]], offset = match[2] or "", match.end()
    return labels
