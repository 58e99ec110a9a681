from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.utils import timezone

from apps.accounts.people import time_zones
from apps.freezes.models import Freeze
from apps.freezes.selectors import scopes_to_freeze
from apps.freezes.services import values_of
from apps.planning.freezes import PERIODS
from apps.web.kit.dialogs import posted
from apps.web.kit.forms import Prose
from apps.web.kit.http import Request

# An empty choice would make a form that was sent without a scope freeze everything.
EVERYTHING = "/"


class WallTime(forms.Field):
    """Left without a zone, because the freeze has its own."""

    widget = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M:%S")

    def to_python(self, value: Any) -> datetime | None:
        try:
            return datetime.fromisoformat(value) if value else None
        except ValueError:
            raise forms.ValidationError("Give a date and a time.") from None


class FreezeForm(forms.Form):
    name = forms.CharField(max_length=100)
    scope = forms.ChoiceField()
    starts_at = WallTime(label="Starts")
    ends_at = WallTime(label="Ends")
    time_zone = forms.ChoiceField(choices=lambda: [(zone, zone) for zone in time_zones()])
    lead_minutes = forms.IntegerField(
        label="Stop runs this many minutes ahead",
        initial=Freeze().lead_minutes,
        help_text="Clusters in flight still finish, so allow for one.",
    )
    repeat = forms.ChoiceField(
        label="Repeats",
        required=False,
        choices=[("", "Never"), *((each, each.capitalize()) for each in PERIODS)],
    )
    every = forms.IntegerField(label="Interval", initial=1, help_text="2 is every second time.")
    until = forms.DateField(
        label="Last day to start on",
        required=False,
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
    )
    reason = Prose("What it is for")

    def __init__(self, request: Request, freeze: Freeze | None = None) -> None:
        scopes = scopes_to_freeze(request.user)
        initial: dict[str, Any] = {"time_zone": timezone.get_current_timezone_name()}
        if freeze:
            scopes.setdefault(freeze.scope, freeze.scope_name)
            initial = values_of(freeze) | {"scope": freeze.scope or EVERYTHING}
            for name in ("starts_at", "ends_at"):
                initial[name] = timezone.make_naive(initial[name], ZoneInfo(freeze.time_zone))
        super().__init__(posted(request), initial=initial)
        choices = [(key or EVERYTHING, name[0].upper() + name[1:]) for key, name in scopes.items()]
        self.fields["scope"] = forms.ChoiceField(label="Applies to", choices=choices)
        if freeze and freeze.in_force:
            self.fields["comment"] = Prose("Reason, if this cuts it short")

    def clean_scope(self) -> str:
        return str(self.cleaned_data["scope"]).removesuffix(EVERYTHING)
