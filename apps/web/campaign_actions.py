from collections import Counter
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.utils import timezone

from apps.accounts.models import Role
from apps.campaigns import rules, selectors, services
from apps.campaigns.consent import Consent
from apps.campaigns.forecasts import PASSING
from apps.campaigns.models import Campaign, State
from apps.planning.readiness import TITLES
from apps.web import campaign_forms as forms
from apps.web.kit.dialogs import dialog, posted
from apps.web.kit.forms import errors_on
from apps.web.kit.http import Request

GO_ON = "Runs that are under way go on, unless you stop them too."


def new(request: Request) -> HttpResponse:
    if not request.user.scopes(Role.OPERATOR):
        request.user.require(Role.OPERATOR)
    initial = {**request.GET.dict(), "fleet": request.GET.getlist("fleet")}
    form = forms.CampaignForm(request.user, posted(request), initial)
    if form.is_valid():
        with errors_on(form):
            campaign = services.create_campaign(actor=request.user, **form.values)
            return redirect("campaign", campaign.pk)
    return render(request, "campaigns/new.html", {"form": form})


def start(request: Request, pk: int) -> HttpResponse:
    campaign = _to_change(request, pk)

    def act(values: dict[str, Any]) -> None:
        start_at = values.pop("start_at")
        services.start(campaign, actor=request.user, consent=Consent(**values), start_at=start_at)

    return _confirm(request, campaign, rules.START, "Start", forms.StartForm, act=act)


def resume(request: Request, pk: int) -> HttpResponse:
    campaign = _to_change(request, pk)

    def act(values: dict[str, Any]) -> None:
        services.resume(campaign, actor=request.user, consent=Consent(**values))

    return _confirm(request, campaign, rules.RESUME, "Resume", forms.ResumeForm, act=act)


def reschedule_campaign(request: Request, pk: int) -> HttpResponse:
    campaign = _to_change(request, pk)
    current_start = f"{timezone.localtime(campaign.start_at):%Y-%m-%dT%H:%M}"
    return _ask(
        request,
        campaign,
        rules.RESCHEDULE,
        "Reschedule",
        text="If a policy approves starts, an earlier start needs its approvals again.",
        form=forms.RescheduleForm(posted(request), initial={"start_at": current_start}),
        act=lambda values: services.reschedule_campaign(campaign, actor=request.user, **values),
    )


def delete_draft(request: Request, pk: int) -> HttpResponse:
    campaign = _to_change(request, pk)

    def delete_and_get_url(values: dict[str, Any]) -> str:
        services.delete_draft(campaign, actor=request.user)
        return reverse("campaigns")

    return _ask(
        request,
        campaign,
        rules.DELETE,
        "Delete",
        text="The draft and its steps are deleted. Nothing changes in Azure.",
        act=delete_and_get_url,
        danger=True,
    )


def halt(request: Request, pk: int, action: str) -> HttpResponse:
    campaign, final = _to_change(request, pk), action == rules.CANCEL
    service = services.cancel if final else services.pause
    effect = "Nothing more is launched, for good." if final else "Nothing new is launched."
    return _ask(
        request,
        campaign,
        action,
        action.title(),
        text=f"{effect} {GO_ON}",
        form=forms.HaltForm(posted(request)),
        act=lambda values: service(campaign, actor=request.user, **values),
        danger=final,
    )


def replan(request: Request, pk: int) -> HttpResponse:
    campaign = _to_change(request, pk)
    form = forms.ReplanForm(campaign, posted(request))
    text = "The steps that are not under way are worked out again, from the estate as it is now."
    if campaign.state != State.DRAFT:
        text += " The campaign pauses, so that you can check them before you resume."

    def act(values: dict[str, Any]) -> None:
        services.replan(
            campaign,
            actor=request.user,
            deadline=values["deadline"],
            strategies={fleet: form.strategy_of(fleet) for fleet in form.fleets},
            include_excluded=values["include_excluded"],
        )

    return _ask(request, campaign, rules.REPLAN, "Re-plan", text=text, form=form, act=act)


def recheck(request: Request, pk: int) -> HttpResponse:
    campaign = _to_change(request, pk)
    return dialog(
        request,
        title=f"Check {campaign.name} again?",
        button="Check again",
        text="Clusters, quota and subnets are read again, and AKS evaluates its issues again.",
        act=lambda _: services.recheck(campaign, actor=request.user),
        back=reverse("campaign_readiness", args=[pk]),
        refusal=rules.why_not(rules.RECHECK, campaign),
    )


def exclude(request: Request, pk: int, cluster: int) -> HttpResponse:
    campaign = _to_change(request, pk)
    standing = get_object_or_404(campaign.standings, cluster=cluster)
    return dialog(
        request,
        title=f"Exclude {standing.name}?",
        button="Exclude",
        text="No later step will upgrade it. A re-plan can bring it back.",
        form=forms.ExcludeForm(posted(request)),
        act=lambda values: services.exclude(campaign, [cluster], actor=request.user, **values),
        back=reverse("campaign_clusters", args=[pk]),
        refusal=rules.why_not(rules.EXCLUDE, campaign),
    )


def _confirm(
    request: Request,
    campaign: Campaign,
    action: str,
    verb: str,
    form_type: type[forms.ResumeForm],
    **options: Any,
) -> HttpResponse:
    steps = list(selectors.unfinished_steps(campaign))
    blockers = [blocker for step in steps if step.unwaived for blocker in step.unwaived_findings]
    form = form_type(
        posted(request), blockers=blockers, initial={"confirmed": rules.confirmation(steps)}
    )
    blocked = sorted(name for name, _ in selectors.blocked_members(steps))
    if not blocked:
        del form.fields["exclude_blocked"]
    if not any(step.unwaived for step in steps):
        del form.fields["waiver"]
    causes = Counter(code for code, _ in {cause for step in steps for cause in step.unwaived})
    context = {
        "steps": [step for step in steps if not step.launched],
        "blocked": blocked,
        "causes": sorted((TITLES[code], count) for code, count in causes.items()),
        "can_wait": action == rules.START and causes.keys() & PASSING,
    }
    options |= {"form": form, "body": "campaigns/_confirm.html", "context": context}
    return _ask(request, campaign, action, verb, **options)


def _ask(
    request: Request, campaign: Campaign, action: str, verb: str, **options: Any
) -> HttpResponse:
    return dialog(
        request,
        title=f"{verb} {campaign.name}?",
        button=f"{verb} campaign",
        back=reverse("campaign", args=[campaign.pk]),
        refusal=rules.why_not(action, campaign),
        **options,
    )


def _to_change(request: Request, pk: int) -> Campaign:
    campaign = get_object_or_404(selectors.campaigns_for(request.user), pk=pk)
    rules.require_operator(request.user, campaign)
    return campaign


urlpatterns = [
    path("campaigns/new/", new, name="new_campaign"),
    path("campaigns/<int:pk>/start/", start, name="start_campaign"),
    path("campaigns/<int:pk>/reschedule/", reschedule_campaign, name="reschedule_campaign"),
    path("campaigns/<int:pk>/delete/", delete_draft, name="delete_campaign"),
    path("campaigns/<int:pk>/resume/", resume, name="resume_campaign"),
    path("campaigns/<int:pk>/pause/", halt, {"action": rules.PAUSE}, name="pause_campaign"),
    path("campaigns/<int:pk>/cancel/", halt, {"action": rules.CANCEL}, name="cancel_campaign"),
    path("campaigns/<int:pk>/replan/", replan, name="replan_campaign"),
    path("campaigns/<int:pk>/recheck/", recheck, name="recheck_campaign"),
    path("campaigns/<int:pk>/exclude/<int:cluster>/", exclude, name="exclude_from_campaign"),
]
