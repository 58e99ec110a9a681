"""Lists that search, filter, sort and page, with their state in the URL."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import django_tables2 as tables
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

PAGE_SIZE = 50

# For each filter shown as a menu: its label, and its values with their own labels.
Menus = Mapping[str, tuple[str, Iterable[tuple[object, object]]]]


class Table(tables.Table):  # type: ignore[misc]
    noun = "row"
    # What to do when there are no rows at all.
    advice = ""


def number(title: str, **options: Any) -> tables.Column:
    return tables.Column(title, attrs={"cell": {"class": "number"}}, **options)


def derived(title: str, order_by: str = "", **options: Any) -> tables.Column:
    """A column that its `render_` method fills from the whole row."""
    return tables.Column(
        title, empty_values=(), orderable=bool(order_by), order_by=order_by or None, **options
    )


@dataclass(frozen=True, slots=True)
class Listing:
    table: Table
    rows: QuerySet[Any]
    menus: list[tuple[str, str, str, list[tuple[str, object]]]]
    # Filters in the URL that have no menu, which the form carries along.
    others: list[tuple[str, str]]
    filtered: bool
    errors: list[str]


def listing(
    request: HttpRequest,
    table_type: type[Table],
    filter_type: Any,
    rows: QuerySet[Any],
    menus: Menus | None = None,
    **table_options: Any,
) -> Listing:
    filters, menus = filter_type(request.GET, rows), menus or {}
    found = filters.qs if filters.is_valid() else rows.none()
    table = table_type(found, **table_options)
    tables.RequestConfig(request, paginate=False).configure(table)
    if table.order_by:  # Ties would otherwise repeat or vanish between pages.
        table.data.data = table.data.data.order_by(*table.data.data.query.order_by, "pk")
    table.paginator = Paginator(table.rows, PAGE_SIZE)
    table.page = table.paginator.get_page(request.GET.get("page"))
    known = {*filters.filters, *menus}
    used = {name: str(value) for name, value in request.GET.items() if value and name in known}
    return Listing(
        table=table,
        rows=table.data.data,
        menus=[
            (name, label, used.get(name, ""), [(str(value), text) for value, text in options])
            for name, (label, options) in menus.items()
        ],
        others=[(name, value) for name, value in used.items() if name not in {"q", *menus}],
        filtered=bool(used),
        errors=[f"{name}: {' '.join(problems)}" for name, problems in filters.errors.items()],
    )


def values_of(rows: QuerySet[Any], field: str) -> list[tuple[object, object]]:
    found = rows.exclude(**{field: ""}).order_by(field).values_list(field, flat=True).distinct()
    return [(value, value) for value in found]
