from typing import Any

from django import forms
from django.db.models import Count
from django.forms.models import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse

from apps.accounts.models import Role, User
from apps.approvals import policies
from apps.approvals.models import Check, Policy
from apps.approvals.standing import check_names
from apps.fleets.models import Fleet
from apps.mirror.models import Subscription
from apps.web.kit.dialogs import dialog, posted
from apps.web.kit.forms import Prose
from apps.web.kit.http import Request


def _flag(label: str, help_text: str = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, required=False, help_text=help_text)


class PolicyForm(forms.Form):
    name = forms.CharField(max_length=80)
    scope = forms.ChoiceField(label="Applies to", required=False)
    stage = forms.CharField(required=False, help_text="A stage's name, or empty for every gate.")
    approvals = forms.IntegerField(label="Approvals needed")
    vote_hours = forms.IntegerField(label="Hours that a vote lasts")
    approvers = forms.MultipleChoiceField(
        label="From whom",
        required=False,
        help_text="Choose nobody to let any approver vote.",
        widget=forms.CheckboxSelectMultiple,
    )
    instructions = Prose("Instructions for the approver")
    requester_may_approve = _flag("Whoever launched may approve")
    needs_ticket = _flag("A change ticket is needed")
    approve_start = _flag("Also approve before a run, campaign or Nexus upgrade starts")
    needs_verified = _flag("Check: earlier stages are verified")
    needs_no_blocker = _flag("Check: no new blocker")
    checks = forms.ModelMultipleChoiceField(
        Check.objects.all(),
        label="Other checks",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    automatic = _flag("Approve a gate by itself when every check passes")

    def __init__(self, request: Request, policy: Policy) -> None:
        initial = model_to_dict(policy, exclude=[] if policy.pk else ["checks"])
        super().__init__(posted(request), initial=initial)
        people = User.objects.filter(is_service=False, is_active=True)
        able = people.filter(grants__role__in=Role.values[1:]).values_list("username", flat=True)
        choices: dict[str, Any] = {
            "scope": _scopes(request.user),
            "approvers": [(name, name) for name in sorted({*able, *policy.approvers})],
        }
        for name, options in choices.items():
            self.fields[name].choices = options  # type: ignore[attr-defined]
        if not Check.objects.exists():
            del self.fields["checks"]


class CheckForm(forms.Form):
    name = forms.CharField(max_length=80)
    kind = forms.ChoiceField(choices=Check.Kind.choices)
    url = forms.CharField(
        label="URL",
        required=False,
        max_length=2000,
        help_text="The address to probe, or Prometheus's base. Stored encrypted and never shown.",
    )
    authorization = forms.CharField(
        label="Authorization header",
        required=False,
        max_length=4000,
        help_text="Enter it again if you change the URL's scheme, host or port.",
        widget=forms.PasswordInput({"autocomplete": "off"}),
    )
    expected_text = forms.CharField(label="Text that the answer must hold", required=False)
    query = forms.CharField(label="PromQL query", required=False)
    comparison = forms.ChoiceField(label="Every sample must be", choices=Check.Comparison.choices)
    threshold = forms.FloatField(required=False)
    period_minutes = forms.IntegerField(label="Minutes to watch once the gate opens")


def policy_list(request: Request) -> HttpResponse:
    names = dict(_scopes(request.user, Role.VIEWER))
    rows = policies.policies_for(request.user).annotate(protected=Count("protections"))
    found = [
        (
            each,
            names.get(each.scope, "a wider scope"),
            check_names(each),
            request.user.can(Role.ADMIN, each.scope),
        )
        for each in rows.order_by("name").prefetch_related("checks")
    ]
    return render(request, "policies/list.html", {"policies": found})


def edit_policy(request: Request, pk: int | None = None) -> HttpResponse:
    policy = _policy(request, pk) if pk else Policy()
    if not request.user.scopes(Role.ADMIN):
        request.user.require(Role.ADMIN)
    return dialog(
        request,
        title=f"Edit {policy}" if pk else "New approval policy",
        button="Save policy",
        form=PolicyForm(request, policy),
        act=lambda values: (
            policies.save_policy(policy, actor=request.user, **values) and reverse("policies")
        ),
        back=reverse("policies"),
    )


def reset_policy(request: Request, pk: int) -> HttpResponse:
    policy = _policy(request, pk)
    names = [str(each) for each in policy.protections.order_by("cluster_key")]
    return dialog(
        request,
        title=f"Clusters that {policy} protects",
        button="Release those that have left",
        body="policies/_protected.html",
        context={"names": names},
        act=lambda values: (
            policies.reset_protection(policy, actor=request.user) and reverse("policies")
        ),
        back=reverse("policies"),
        danger=True,
    )


def delete_policy(request: Request, pk: int) -> HttpResponse:
    policy = _policy(request, pk)

    def act(values: dict[str, Any]) -> str:
        policies.delete_policy(policy, actor=request.user)
        return reverse("policies")

    text = "Its gates will need one approval, and what it holds goes ahead. This is announced."
    return dialog(
        request,
        title=f"Delete {policy}?",
        button="Delete policy",
        text=text,
        act=act,
        back=reverse("policies"),
        danger=True,
    )


def check_list(request: Request) -> HttpResponse:
    request.user.require(Role.ADMIN)
    return render(
        request, "policies/checks.html", {"checks": Check.objects.prefetch_related("policies")}
    )


def edit_check(request: Request, pk: int | None = None) -> HttpResponse:
    request.user.require(Role.ADMIN)
    check = get_object_or_404(Check, pk=pk) if pk else Check()
    return dialog(
        request,
        title=f"Edit {check}" if pk else "New health check",
        button="Save check",
        text="Leave the URL and the header empty to keep them." if pk else "",
        form=CheckForm(posted(request), initial=model_to_dict(check, exclude=policies.SECRETS)),
        act=lambda values: (
            policies.save_check(check, actor=request.user, **values) and reverse("checks")
        ),
        back=reverse("checks"),
    )


def delete_check(request: Request, pk: int) -> HttpResponse:
    request.user.require(Role.ADMIN)
    check = get_object_or_404(Check, pk=pk)

    def act(values: dict[str, Any]) -> str:
        policies.delete_check(check, actor=request.user)
        return reverse("checks")

    return dialog(
        request,
        title=f"Delete {check}?",
        button="Delete check",
        act=act,
        back=reverse("checks"),
        danger=True,
    )


def _policy(request: Request, pk: int) -> Policy:
    policy = get_object_or_404(policies.policies_for(request.user), pk=pk)
    request.user.require(Role.ADMIN, policy.scope)
    return policy


def _scopes(user: User, role: Role = Role.ADMIN) -> list[tuple[str, str]]:
    places = [
        (row.key, f"{model._meta.verbose_name} {row.name}")
        for model in (Fleet, Subscription)
        for row in model.objects.present().filter(user.reach(role=role)).order_by("name")
    ]
    return [*places, ("", "everything")] if user.can(role) or role == Role.VIEWER else places


urlpatterns = [
    path("settings/", policy_list, name="policies"),
    path("settings/policies/new/", edit_policy, name="new_policy"),
    path("settings/policies/<int:pk>/", edit_policy, name="edit_policy"),
    path("settings/policies/<int:pk>/reset/", reset_policy, name="reset_policy"),
    path("settings/policies/<int:pk>/delete/", delete_policy, name="delete_policy"),
    path("settings/checks/", check_list, name="checks"),
    path("settings/checks/new/", edit_check, name="new_check"),
    path("settings/checks/<int:pk>/", edit_check, name="edit_check"),
    path("settings/checks/<int:pk>/delete/", delete_check, name="delete_check"),
]
