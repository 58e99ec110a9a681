"""Exporting a strategy or a whole fleet. Importing happens in the editor."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.urls import path, reverse
from django.utils.http import content_disposition_header, urlencode
from django_htmx.http import trigger_client_event

from apps.fleets.models import Fleet
from apps.planning.formats.exporting import FORMATS
from apps.strategies import services
from apps.strategies.models import Strategy
from apps.web.fleets import fleet_or_404
from apps.web.kit.dialogs import dialog, posted
from apps.web.kit.forms import errors_on
from apps.web.kit.http import Request
from apps.web.strategies import strategy_or_404


class ExportForm(forms.Form):
    to = forms.ChoiceField(label="Format", choices=[(k, v.label) for k, v in FORMATS.items()])
    accept_loss = forms.BooleanField(label="Leave out what the format cannot hold", required=False)


def export_strategy(request: Request, pk: int) -> HttpResponse:
    row, back = strategy_or_404(request, pk), reverse("strategy", args=[pk])
    return _export(request, row, back, "stages", "")


def export_fleet(request: Request, pk: int) -> HttpResponse:
    text = "The file holds the fleet with its members, strategies, profiles and runs."
    return _export(request, fleet_or_404(request, pk), reverse("fleet", args=[pk]), "bicep", text)


def _export(
    request: Request, row: Strategy | Fleet, back: str, usual: str, text: str
) -> HttpResponse:
    """htmx cannot save a file, so the dialog checks the choice and sends the browser for it."""
    form = ExportForm(posted(request) or request.GET or None, initial={"to": usual})
    if request.method == "GET" and form.is_valid():
        with errors_on(form):
            file = services.export(row, **form.cleaned_data)
            return HttpResponse(
                file.text,
                content_type=f"{file.media_type}; charset=utf-8",
                headers={"Content-Disposition": content_disposition_header(True, file.file_name)},
            )

    def check(values: dict[str, Any]) -> str:
        services.export(row, **values)
        return f"{request.path}?{urlencode(values)}"

    title = f"Export {row.name}"
    response = dialog(
        request, title=title, button="Download", text=text, form=form, act=check, back=back
    )
    return trigger_client_event(response, "acted") if form.is_valid() else response


urlpatterns = [
    path("fleets/<int:pk>/export/", export_fleet, name="export_fleet"),
    path("fleets/strategies/<int:pk>/export/", export_strategy, name="export_strategy"),
]
