from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from apps.accounts.models import Role
from apps.planning import progress as states
from apps.planning.errors import Refused
from apps.runs import dismissals, rules, selectors, services
from apps.runs.clearance import confirmation
from apps.runs.models import Run
from apps.runs.outlook import Outlook
from apps.runs.recheck import get_recheck_error, recheck_run
from apps.web.board import run_or_404
from apps.web.kit.dialogs import dialog, posted
from apps.web.kit.forms import Prose
from apps.web.kit.http import Request
from apps.web.planner import Panel
from apps.web.waivers import WaiveForm

SKIP_EFFECTS = {
    rules.MEMBER: "This run will not upgrade it.",
    rules.GROUP: "This run will not upgrade its members, and its gates are skipped too.",
    rules.STAGE: "This run will not upgrade its members. Its gates and its wait are skipped too.",
    rules.WAIT: "The next stage can begin at once, unless a gate holds it.",
}


class StartForm(forms.Form):
    confirmed = forms.CharField(widget=forms.HiddenInput)


class BlockedStartForm(WaiveForm, StartForm):
    field_order = ["exclude_blocked", "waive", "waiver"]

    exclude_blocked = forms.BooleanField(label="Leave out the blocked members", required=False)
    waiver = Prose("Or say why it is safe to go ahead")


class RecheckForm(forms.Form):
    evaluate_all = forms.BooleanField(
        label="Have Upgrade Insights evaluate the other members too", required=False
    )


class ReasonForm(forms.Form):
    reason = Prose("Reason")


class DismissForm(forms.Form):
    reason = Prose("Reason", required=True)


def start(request: Request, pk: int) -> HttpResponse:
    run = _run_to_change(request, pk)
    verb = "Restart" if run.state in states.ENDED else "Start"
    outlook = Outlook.of_run(run) if run.in_azure else None
    blockers = outlook.blockers if outlook else []
    confirmed = confirmation(services.plan_of(run), blockers)
    data, initial = posted(request), {"confirmed": confirmed}
    form = (
        BlockedStartForm(data, initial=initial, blockers=blockers)
        if blockers
        else StartForm(data, initial=initial)
    )
    if outlook:
        outlook.gather()
    return dialog(
        request,
        title=f"{verb} {run.name}?",
        button=f"{verb} run",
        body="board/_start.html",
        context={
            "run": run,
            "members": selectors.still_to_upgrade(run),
            "panel": outlook and Panel(outlook),
        },
        form=form,
        act=lambda values: services.start_run(run, actor=request.user, **values),
        back=reverse("run", args=[pk]),
        refusal=rules.why_not_start(run),
    )


def recheck(request: Request, pk: int) -> HttpResponse:
    run, readiness_url = _run_to_change(request, pk), reverse("run_outlook", args=[pk])

    def recheck_and_get_url(values: dict[str, Any]) -> str:
        recheck_run(run, actor=request.user, **values)
        return readiness_url

    return dialog(
        request,
        title=f"Check {run.name} again?",
        button="Check again",
        text=(
            "fleetweb reads the clusters, quota and subnets again. Upgrade Insights evaluates each "
            "member on which it found an issue, such as a disruption budget. No cluster changes."
        ),
        form=RecheckForm(posted(request)),
        act=recheck_and_get_url,
        back=readiness_url,
        refusal=get_recheck_error(run),
    )


def stop(request: Request, pk: int) -> HttpResponse:
    run = _run_to_change(request, pk)
    return dialog(
        request,
        title=f"Stop {run.name}?",
        button="Stop run",
        text="Clusters that are upgrading will finish. No other will begin until you restart.",
        form=ReasonForm(posted(request)),
        act=lambda values: services.stop_run(run, actor=request.user, **values),
        back=reverse("run", args=[pk]),
        danger=True,
        refusal=rules.why_not_stop(run),
    )


def skip(request: Request, pk: int) -> HttpResponse:
    run = _run_to_change(request, pk)
    target = rules.Target(request.GET.get("type", ""), request.GET.get("name", ""))
    if target.type not in SKIP_EFFECTS:
        raise Http404
    return dialog(
        request,
        title=f"Skip {target}?",
        button="Skip",
        text=f"{SKIP_EFFECTS[target.type]} A skip cannot be undone.",
        form=ReasonForm(posted(request)),
        act=lambda values: services.skip(run, [target], actor=request.user, **values),
        back=reverse("run", args=[pk]),
        danger=True,
        refusal=rules.why_not_skip(run),
    )


def delete(request: Request, pk: int) -> HttpResponse:
    run = _run_to_change(request, pk)
    return dialog(
        request,
        title=f"Delete {run.name}?",
        button="Delete run",
        text="Azure forgets the run and its gates. No cluster changes, and its history stays here.",
        act=lambda values: services.delete_run(run, actor=request.user),
        back=reverse("run", args=[pk]),
        danger=True,
        refusal=rules.why_not_delete(run),
    )


def dismiss_run(request: Request, pk: int) -> HttpResponse:
    run = _run_to_change(request, pk)
    return dialog(
        request,
        title=f"Dismiss {run.name}?",
        button="Dismiss run",
        text=f"The run leaves the overview, and its outcome stays {run.outcome}. "
        "It returns if it is restarted and does not end verified.",
        form=DismissForm(posted(request)),
        act=lambda values: dismissals.dismiss_run(run, actor=request.user, **values),
        back=reverse("run", args=[pk]),
        refusal=dismissals.get_dismiss_error(run),
    )


@require_POST
def catch_up(request: Request, pk: int) -> HttpResponse:
    try:
        return redirect("run", services.catch_up(run_or_404(request, pk), actor=request.user).pk)
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("run", pk)


def _run_to_change(request: Request, pk: int) -> Run:
    run = run_or_404(request, pk)
    request.user.require(Role.OPERATOR, run.key)
    return run


urlpatterns = [
    path(f"runs/<int:pk>/{view.__name__.replace('_', '-')}/", view, name=f"{view.__name__}_run")
    for view in (start, recheck, stop, skip, delete, catch_up)
]
urlpatterns.append(path("runs/<int:pk>/dismiss/", dismiss_run, name="dismiss_run"))
