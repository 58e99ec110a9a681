"""Lets a dialog be confirmed again after the resource that it shows has changed.

A hidden field that has an entry in `form.initial` is a version token: a digest, an etag or a
version. The service compares the submitted token with the current one and refuses a stale one.
"""

import json
from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import QueryDict

BASELINE_FIELD = "baseline"


@dataclass(frozen=True, slots=True)
class FieldChange:
    """A field that someone else changed. `is_conflict` means that this user changed it too."""

    label: str
    current_value: str
    is_conflict: bool


@dataclass(frozen=True, slots=True)
class Rebase:
    # The initial values as JSON. It is submitted with the form, as the base of a three-way merge.
    baseline: str = ""
    is_stale: bool = False
    changes: tuple[FieldChange, ...] = ()


def rebase_form(form: forms.Form) -> Rebase:
    """Give a validated `form` the current tokens, and the current values of unedited fields."""
    tokens = [field for field in form.hidden_fields() if field.name in form.initial]
    if not tokens:
        return Rebase()
    fields = [field for field in form.visible_fields() if field.name in form.initial]
    current = {field.name: _format_value(field, field.initial) for field in fields}
    baseline = json.dumps(current) if current else ""
    if not any(token.data and token.data != str(token.initial) for token in tokens):
        return Rebase(baseline)
    previous = _parse_baseline(form.data.get(BASELINE_FIELD, ""))
    data = form.data.copy() if isinstance(form.data, QueryDict) else dict(form.data)
    changes = []
    for field in fields:
        current_value, submitted = current[field.name], _format_value(field, field.data)
        if previous.get(field.name, current_value) == current_value or submitted == current_value:
            continue
        is_conflict = submitted != previous[field.name]
        changes.append(FieldChange(str(field.label), _describe_value(field), is_conflict))
        if not is_conflict:
            data[field.html_name] = current_value
    for token in tokens:
        data[token.html_name] = token.initial
    form.data = data
    return Rebase(baseline, is_stale=True, changes=tuple(changes))


def _format_value(field: forms.BoundField, value: Any) -> str:
    """Return `value` as a browser would submit it for `field`."""
    if field.widget_type == "checkbox":
        return "on" if value else ""
    formatted: Any = field.field.widget.format_value(field.field.prepare_value(value))
    text = ",".join(formatted) if isinstance(formatted, list) else formatted or ""
    return "\n".join(text.strip().splitlines())


def _describe_value(field: forms.BoundField) -> str:
    text = _format_value(field, field.initial)
    if field.widget_type == "checkbox":
        return "ticked" if text else "not ticked"
    labels = {str(value): str(label) for value, label in getattr(field.field, "choices", ())}
    return labels.get(text) or ", ".join(text.splitlines()) or "empty"


def _parse_baseline(text: str) -> dict[str, Any]:
    try:
        values = json.loads(text)
    except ValueError, RecursionError:
        return {}
    return values if isinstance(values, dict) else {}
