"""Every row of a listing as CSV: plain text, and no cell that a spreadsheet would run.

A cell comes from the table's `value_<column>` method, or else from the column's accessor, and never
from rendered HTML. A column with `visible=False` appears only in the export.
"""

import csv
import inspect
from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.http import HttpResponse
from django.utils import timezone
from django.utils.safestring import SafeString
from django.utils.text import slugify

from apps.planning.formats.groups_csv import safe_cell
from apps.web.kit.statuses import Look
from apps.web.kit.tables import Listing, Table

# Without it, Excel reads the file in a legacy encoding.
BYTE_ORDER_MARK = "\ufeff"


def as_csv(listing: Listing) -> HttpResponse:
    if listing.errors:
        return HttpResponse("\n".join(listing.errors), "text/plain; charset=utf-8", status=400)
    table = listing.table
    del table.page  # So that a table that looks things up for its rows does so for all.
    columns = [column for column in table.columns.iterall() if is_exported(column)]
    columns.sort(key=lambda column: not column.visible)
    readers = [_reader(table, column) for column in columns]
    name = f"{slugify(table.noun)}-list-{timezone.localdate()}.csv"
    response = HttpResponse(
        BYTE_ORDER_MARK,
        "text/csv; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )
    writer = csv.writer(response)
    writer.writerow(_text(column.header) for column in columns)
    writer.writerows([_text(read(row)) for read in readers] for row in listing.rows.iterator(2000))
    return response


def is_exported(column: Any) -> bool:
    """A column whose header is empty or is markup holds buttons or checkboxes."""
    has_title = bool(column.header) and not isinstance(column.header, SafeString)
    return has_title and not column.column.exclude_from_export


def _reader(table: Table, column: Any) -> Callable[[Any], object]:
    """django-tables2 works all this out again for each cell, which is several times slower."""
    method = getattr(table, f"value_{column.name}", None)
    wanted = list(inspect.signature(method).parameters) if method else []
    accessor, empty = column.accessor, column.column.empty_values
    if method and wanted == ["record"] and not empty:
        return method  # type: ignore[no-any-return]

    def read(record: Any) -> object:
        known = {"record": record, "value": accessor.resolve(record, quiet=True)}
        if known["value"] in empty:
            return None
        return method(**{name: known[name] for name in wanted}) if method else known["value"]

    return read


def _text(value: object) -> str:
    if isinstance(value, Look):
        value = value.word
    elif isinstance(value, datetime):
        value = timezone.localtime(value).isoformat(timespec="seconds")
    return safe_cell(value)
