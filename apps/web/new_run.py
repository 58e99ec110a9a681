"""Plan a run, review it, and save or start it."""

import json
from typing import Any, cast
from urllib.parse import urlencode

from django import forms
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone

from apps.accounts.models import Role
from apps.clusters.selectors import next_step, offered_versions
from apps.fleets import selectors
from apps.fleets.models import Fleet
from apps.planning import progress as kinds
from apps.planning.catalogue import Release
from apps.planning.forecast import fit
from apps.runs import drafts, services
from apps.runs.clearance import confirmation
from apps.runs.outlook import Outlook, Wishes
from apps.runs.recheck import recheck_readiness
from apps.web.fleets import fleet_or_404
from apps.web.kit.forms import errors_on
from apps.web.kit.http import Request
from apps.web.planner import Panel, WishesForm
from apps.web.waivers import WaiveForm

UPGRADE_TYPES = {
    kinds.FULL: "Control plane and nodes",
    kinds.CONTROL_PLANE_ONLY: "Control plane only",
    kinds.NODE_IMAGE_ONLY: "Node images only",
}
IMAGE_SELECTIONS = {
    kinds.CONSISTENT: "Consistent: production gets what staging ran",
    kinds.LATEST: "Latest: each region's newest at the time",
}


class Names(forms.Field):
    widget = hidden_widget = forms.MultipleHiddenInput


class RunForm(forms.Form):
    upgrade_type = forms.ChoiceField(label="Upgrade", choices=UPGRADE_TYPES.items())
    kubernetes_version = forms.ChoiceField(label="Target version", required=False)
    node_image_selection = forms.ChoiceField(
        label="Node images", choices=IMAGE_SELECTIONS.items(), required=False
    )
    strategy: forms.ModelChoiceField[Any] = forms.ModelChoiceField(
        None, required=False, empty_label="None: one member at a time"
    )
    name = forms.CharField(max_length=50, required=False)
    exclude = Names(required=False)
    # Takes the strategy's place once its concurrency has been fitted to a deadline.
    stages = forms.JSONField(required=False, widget=forms.HiddenInput)
    waiver = forms.CharField(max_length=2000, required=False, widget=forms.HiddenInput)

    def __init__(self, fleet: Fleet, data: Any) -> None:
        clusters = selectors.clusters_of(fleet)
        releases = offered_versions(clusters)
        strategies = fleet.strategies.present()
        defaults = {
            "upgrade_type": kinds.FULL,
            "kubernetes_version": str(next_step(releases, clusters) or ""),
            "node_image_selection": kinds.CONSISTENT,
            "strategy": strategies.values_list("pk", flat=True).first() or "",
            "name": f"upgrade-{timezone.localtime():%Y%m%d-%H%M%S}",
        }
        if "upgrade_type" not in data:
            data = QueryDict(urlencode(defaults | data.dict()))
        super().__init__(data)
        self.fleet = fleet
        self.fields["strategy"].queryset = strategies  # type: ignore[attr-defined]
        self.fields["kubernetes_version"].choices = [  # type: ignore[attr-defined]
            (str(release.version), _describe(release)) for release in releases
        ]

    def changed(self, **values: Any) -> RunForm:
        data = cast(QueryDict, self.data).copy()
        for name, value in values.items():
            data.setlist(name, value if isinstance(value, list) else [value])
        return RunForm(self.fleet, data)

    def draft(self) -> drafts.Draft | None:
        if not self.is_valid():
            return None
        fields = {**self.cleaned_data, "exclude": self.cleaned_data["exclude"] or ()}
        del fields["name"], fields["waiver"]
        if fields["stages"]:
            fields |= {"strategy": None, "keep_unknown": True}
        if fields["upgrade_type"] == kinds.NODE_IMAGE_ONLY:
            del fields["kubernetes_version"]
        with errors_on(self):
            return drafts.draft_run(fleet=self.fleet, **fields)
        return None


def choose_fleet(request: Request) -> HttpResponse:
    reach = request.user.reach(role=Role.OPERATOR)
    fleets = selectors.fleets_for(request.user).filter(reach, gone_at=None)
    shares = selectors.versions_by_fleet(Fleet.objects.filter(reach))
    return render(
        request, "runs/choose_fleet.html", {"fleets": [(f, shares[f.pk]) for f in fleets]}
    )


def new_run(request: Request, pk: int) -> HttpResponse:
    fleet = fleet_or_404(request, pk)
    request.user.require(Role.OPERATOR, fleet.key)
    data, step = request.POST or request.GET, request.POST.get("step", "")
    form, wishes = RunForm(fleet, data), WishesForm(data)
    if step in {"exclude", "exclude-review", "use-fit", "unfit"}:
        form = _adjusted(form, wishes.wishes, step)
    context: dict[str, Any] = {"fleet": fleet, "form": form, "wishes": wishes}
    template = "runs/_preview.html" if request.htmx else "runs/new.html"
    draft = form.draft()
    # These have no checkbox in the plan, and would be lost by the next submission.
    other_exclusions = set(form["exclude"].value() or ()) - set(draft.excluded if draft else ())
    context["other_exclusions"] = sorted(other_exclusions)
    if not draft:
        return render(request, template, context)
    if wishes.errors:  # The user must correct these before the run is reviewed or started.
        step = ""
    outlook, name = Outlook.of_draft(draft, wishes.wishes), form.cleaned_data["name"]
    outlook.gather()
    context["waive_form"] = waive_form = WaiveForm(data, blockers=outlook.blockers)
    waive_form.full_clean()
    with errors_on(form):
        if step == "recheck":
            recheck_readiness(outlook, actor=request.user)
        if step == "evaluate":
            outlook.evaluate(actor=request.user)
        if step == "fit" and outlook.wishes.deadline:
            context["fit"] = fit(outlook.rollout, draft.stages, outlook.wishes.deadline)
        if step in {"review", "exclude-review", "save", "start"}:
            services.check_new_run(draft, name=name)
            template = "runs/review.html"
            context["confirmed"] = confirmation(draft.plan, outlook.blockers)
        if step in {"save", "start"}:
            run = services.create_run(
                draft,
                actor=request.user,
                name=name,
                start=step == "start",
                confirmed=request.POST.get("confirmed") or "nothing",
                waiver=form.cleaned_data["waiver"],
                waive=waive_form.cleaned_data["waive"],
                wishes=outlook.wishes,
            )
            return redirect("run", run.pk)
    return render(request, template, {**context, "draft": draft, "panel": Panel(outlook)})


def _adjusted(form: RunForm, wishes: Wishes, step: str) -> RunForm:
    if step == "unfit" or not (draft := form.draft()):
        return form.changed(stages="")
    outlook = Outlook.of_draft(draft, wishes)
    if step != "use-fit":
        blocked = {each.member for each in outlook.blockers if each.member}
        return form.changed(exclude=sorted({*(form.cleaned_data["exclude"] or ()), *blocked}))
    stages = wishes.deadline and fit(outlook.rollout, draft.stages, wishes.deadline).stages
    return form.changed(stages=json.dumps(stages)) if stages else form


def _describe(release: Release) -> str:
    note = " (preview)" if release.preview else " (LTS only)" if release.lts_only else ""
    return f"{release.version}{note}"


urlpatterns = [
    path("runs/new/", choose_fleet, name="choose_fleet"),
    path("runs/new/<int:pk>/", new_run, name="new_run"),
]
