"""A report as plain data, and its JSON and CSV. The page draws the same data."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from django.utils import timezone
from django.utils.text import slugify

from apps.planning.documents import Document
from apps.planning.formats.groups_csv import safe_cell

Cell = str | int | bool | datetime | None
Row = tuple[Cell, ...]


@dataclass(frozen=True, slots=True)
class Section:
    name: str
    title: str
    columns: tuple[str, ...]
    rows: list[Row]
    # What it means that there are no rows.
    empty: str = "None."
    note: str = ""


@dataclass(frozen=True, slots=True)
class Report:
    title: str
    summary: dict[str, Cell]
    sections: list[Section]
    runs: list[Report] = field(default_factory=list)
    made_at: datetime = field(default_factory=timezone.now)

    @property
    def file_stem(self) -> str:
        return f"{slugify(self.title)}-report-{timezone.localdate(self.made_at)}"

    def as_json(self) -> Document:
        return {
            "title": self.title,
            "made_at": self.made_at,
            "summary": self.summary,
            "sections": {
                each.name: [dict(zip(each.columns, row, strict=True)) for row in each.rows]
                for each in self.sections
            },
            "notes": {each.name: note for each in self.sections if (note := _note(each))},
            "runs": [each.as_json() for each in self.runs],
        }

    def as_csv(self) -> str:
        """Each row begins with its report and section, and each section with its own header."""
        file, zone = io.StringIO(), timezone.get_current_timezone()

        def text(cell: Cell) -> str:
            if isinstance(cell, datetime):
                return cell.astimezone(zone).isoformat(timespec="seconds")
            return safe_cell(cell)

        csv.writer(file).writerows(map(text, row) for row in self._rows())
        return file.getvalue()

    def _rows(self) -> Iterator[Row]:
        facts: list[Row] = [*self.summary.items(), ("made_at", self.made_at)]
        facts += [(f"note_on_{each.name}", note) for each in self.sections if (note := _note(each))]
        for section in (Section("summary", "", ("field", "value"), facts), *self.sections):
            yield "report", "section", *section.columns
            yield from ((self.title, section.name, *row) for row in section.rows)
            yield ()
        for run in self.runs:
            yield from run._rows()


def _note(section: Section) -> str:
    return section.note if section.rows else f"{section.empty} {section.note}".strip()
