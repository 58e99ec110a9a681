from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting
from django.utils import timezone

from apps.planning.deadlines import get_deadline_error, parse_deadline
from apps.planning.errors import Invalid, Refused


class Renderer(TemplatesSetting):
    form_template_name = "components/form.html"
    field_template_name = "components/field.html"


class Prose(forms.CharField):
    """A comment or a reason."""

    def __init__(self, label: str, *, required: bool = False, help_text: str = "") -> None:
        widget = forms.Textarea({"rows": 3})
        super().__init__(
            label=label, required=required, help_text=help_text, max_length=2000, widget=widget
        )


class Moment(forms.CharField):
    """In the viewer's time zone. A date means the end of that day."""

    def __init__(self, kind: str, **options: Any) -> None:
        super().__init__(widget=forms.TextInput({"type": kind}), **options)

    def clean(self, value: Any) -> datetime | None:
        try:
            text = super().clean(value)
            return parse_deadline(text, timezone.get_current_timezone()) if text else None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class DeadlineInput(forms.TextInput):
    input_type = "datetime-local"

    def format_value(self, value: Any) -> str | None:
        """The browser shows a date without a time, or a time with an offset, as an empty field."""
        try:
            deadline = parse_deadline(str(value), timezone.get_current_timezone())
        except ValueError:
            unparsed: str | None = super().format_value(value)
            return unparsed
        return f"{timezone.localtime(deadline):%Y-%m-%dT%H:%M}"


class DeadlineField(Moment):
    """A date and a time of day in the future."""

    def __init__(self, **options: Any) -> None:
        super().__init__("datetime-local", **options)
        self.widget = DeadlineInput()

    def clean(self, value: Any) -> datetime | None:
        deadline = super().clean(value)
        if deadline and (error := get_deadline_error(deadline, timezone.now())):
            raise forms.ValidationError(error)
        return deadline


@contextmanager
def errors_on(form: forms.BaseForm) -> Iterator[None]:
    """Show what a rule says on the field that it is about, or else at the top of the form."""
    try:
        yield
    except Refused as refusal:
        form.add_error(None, str(refusal))
    except Invalid as invalid:
        for path, problem in invalid.problems.items():
            field, _, inside = path.partition(".")
            text = f"{path}: {problem}" if inside else problem
            shown = field in form.fields and not form[field].is_hidden
            form.add_error(field if shown else None, text)
