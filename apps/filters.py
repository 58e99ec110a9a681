"""Filters that every list uses, in the pages and the API alike."""

import json
from typing import Any

from django import forms
from django.db.models import Expression, F, Q, QuerySet, TextField, Value
from django.db.models.functions import Concat, LPad, StrIndex, Substr
from django_filters import CharFilter, NumberFilter


class Search(CharFilter):  # type: ignore[misc]
    """Rows in which each word is found in one of the fields, or is a label as `key=value`."""

    def __init__(self, *fields: str, labels_field: str = "", labels_scope: Q | None = None) -> None:
        """`labels_scope` restricts the related rows whose `labels_field` may match."""
        super().__init__(label="Search", max_length=200)
        self.searched = fields
        self.labels_field, self.labels_scope = labels_field, labels_scope or Q()

    def filter(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        for word in (value or "").split():
            if self.labels_field and (pair := format_json_pair(word)):
                rows = rows.filter(
                    self.labels_scope, (Q((f"{self.labels_field}__icontains", pair)))
                )
                continue
            matches = [(f"{field}__icontains", word) for field in self.searched]
            rows = rows.filter(Q(*matches, _connector=Q.OR))
        return rows


def format_json_pair(word: str) -> str | None:
    """Return `key=value` as both databases print it in a JSON object, or None for other words."""
    key, separator, value = word.partition("=")
    return f"{json.dumps(key)}: {json.dumps(value)}" if key and separator else None


class IdFilter(NumberFilter):  # type: ignore[misc]
    field_class = forms.IntegerField


def alias_version_order(rows: QuerySet[Any]) -> QuerySet[Any]:
    """Add a `version_order` alias, by which `kubernetes_version` 1.32.9 sorts before 1.32.10."""
    remainder: Expression = Concat(F("kubernetes_version"), Value("..."), output_field=TextField())
    padded_parts = []
    for _ in ("major", "minor", "patch"):
        dot_index = StrIndex(remainder, Value("."))
        padded_parts.append(LPad(Substr(remainder, 1, dot_index - 1), 4, Value("0")))
        remainder = Substr(remainder, dot_index + 1)
    sort_key = Concat(*padded_parts, output_field=TextField())
    aliased: QuerySet[Any] = rows.alias(version_order=sort_key)
    return aliased
