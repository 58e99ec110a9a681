from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse

from apps.accounts.models import Role
from apps.fleets.models import Fleet
from apps.incidents import restoring, selectors, stopping
from apps.operations.models import Operation
from apps.runs.models import Run
from apps.web.activity import CommentForm
from apps.web.kit import live
from apps.web.kit.dialogs import dialog, posted
from apps.web.kit.forms import Prose
from apps.web.kit.http import Request


class IncidentForm(forms.Form):
    reason = Prose("What is going on?", required=True, help_text="It is recorded and announced.")


def stop_everything(request: Request) -> HttpResponse:
    fleet = None
    if "fleet" in request.GET:  # A broken link must not widen the stop to every fleet.
        if not request.GET["fleet"].isdecimal():
            raise Http404
        visible = Fleet.objects.present().visible_to(request.user)
        fleet = get_object_or_404(visible, pk=request.GET["fleet"][:20])
    fleets = stopping.fleets_to_stop(request.user, fleet)
    return dialog(
        request,
        title=f"Stop everything in {fleet}?" if fleet else "Stop everything?",
        button="Stop everything",
        body="incidents/_stop.html",
        context={"names": fleets.values_list("name", flat=True), "whole": not fleet},
        form=IncidentForm(posted(request)),
        act=lambda values: stopping.stop_everything(actor=request.user, fleet=fleet, **values).path,
        back=reverse("fleet", args=[fleet.pk]) if fleet else reverse("freezes"),
        danger=True,
    )


def incident(request: Request, pk: int) -> HttpResponse:
    found = get_object_or_404(selectors.incidents_for(request.user), pk=pk)
    items = sorted(found.items.all(), key=lambda item: item.state != Operation.State.FAILED)
    context = {"incident": found, "items": items, "state": selectors.state_of(found)}
    return live.page(request, "incidents/detail.html", context)


def keep_stopped(request: Request, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.visible_to(request.user).defer("document"), pk=pk)
    request.user.require(Role.OPERATOR, run.key)
    return dialog(
        request,
        title=f"Keep {run.name} stopped?",
        button="Keep stopped",
        text="The run will not resume when the freeze ends. An operator can restart it later.",
        form=CommentForm(posted(request)),
        act=lambda values: restoring.keep_run_stopped(run, actor=request.user, **values),
        back=reverse("run", args=[pk]),
    )


urlpatterns = [
    path("runs/<int:pk>/keep-stopped/", keep_stopped, name="keep_run_stopped"),
    path("incidents/new/", stop_everything, name="stop_everything"),
    path("incidents/<int:pk>/", incident, name="incident"),
]
