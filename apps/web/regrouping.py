"""Assigning groups from a CSV: upload, preview, apply."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from apps.fleets import regrouping
from apps.fleets.models import Fleet
from apps.planning.errors import Invalid, Refused
from apps.web import bulk
from apps.web.fleets import fleet_to_change
from apps.web.kit.http import Request


class UploadForm(forms.Form):
    file = forms.FileField(
        label="CSV file",
        help_text=(
            "It needs a column named group, and one named member, name or cluster. "
            "An empty group takes the member out of its group. "
            "A labels column, if there is one, replaces each member's labels."
        ),
    )


class ApplyForm(forms.Form):
    # The preview's changes, as a CSV again, so that the file need not be kept.
    changes = forms.CharField(widget=forms.HiddenInput)
    confirmed = forms.CharField(widget=forms.HiddenInput)


def regroup(request: Request, pk: int) -> HttpResponse:
    fleet = fleet_to_change(request, pk)
    preview = None
    form: forms.Form = UploadForm()
    if "changes" in request.POST:
        form = ApplyForm(request.POST)
    elif request.method == "POST":
        form = UploadForm(request.POST, request.FILES)
    if form.is_valid():
        try:
            preview = _preview(fleet, form)
            if confirmed := form.cleaned_data.get("confirmed"):
                batch = regrouping.apply(preview, actor=request.user, confirmed=confirmed)
                return redirect(bulk.progress_url(fleet, batch))
        except (Invalid, Refused) as problem:  # Whole, so that each line keeps its number.
            form.add_error(None, str(problem))
    errors = [error for errors in form.errors.values() for error in errors]
    context = {"fleet": fleet, "form": UploadForm(), "errors": errors, "preview": preview}
    return render(request, "members/regroup.html", context)


def _preview(fleet: Fleet, form: forms.Form) -> regrouping.Regrouping:
    values = form.cleaned_data
    data = values["file"].read() if "file" in values else values["changes"].encode()
    return regrouping.preview(fleet, data)


urlpatterns = [path("fleets/<int:pk>/groups/", regroup, name="regroup")]
