from dataclasses import asdict, replace
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse

from apps.accounts.models import Role
from apps.fleets.rules import why_not_change
from apps.operations.models import Operation
from apps.planning import channels
from apps.planning.channels import Policy
from apps.runs import profile_runs
from apps.strategies import profiles
from apps.strategies.models import Profile
from apps.web.fleets import fleet_or_404, fleet_to_change
from apps.web.kit import live
from apps.web.kit.dialogs import dialog, done, posted
from apps.web.kit.http import Request

CHANNELS = {
    channels.STABLE: "Stable: patches of the minor before the newest",
    channels.RAPID: "Rapid: patches of the newest minor",
    channels.TARGET: "TargetKubernetesVersion: patches of a minor you choose",
    channels.NODE_IMAGE: "NodeImage: new node images",
    channels.SECURITY_PATCH: "SecurityPatch: Linux security fixes (preview)",
}
IMAGES = {"": "Azure's default", **{each: each for each in channels.IMAGE_SELECTIONS}}


class PolicyForm(forms.Form):
    channel = forms.ChoiceField(choices=CHANNELS)
    target_kubernetes_version = forms.CharField(
        label="Target minor", help_text="For TargetKubernetesVersion, such as 1.35.", required=False
    )
    long_term_support = forms.BooleanField(
        label="Follow that minor into long-term support", required=False
    )
    node_image_selection = forms.ChoiceField(
        label="Node images",
        help_text=(
            "Consistent gives every region the same images. Not for NodeImage or SecurityPatch."
        ),
        choices=IMAGES,
        required=False,
    )
    disabled = forms.BooleanField(label="Disabled: start no runs", required=False)


class NewProfileForm(PolicyForm):
    name = forms.CharField()


class VersionForm(forms.Form):
    etag = forms.CharField(widget=forms.HiddenInput, required=False)


class EditProfileForm(PolicyForm, VersionForm):
    pass


def new(request: Request, pk: int) -> HttpResponse:
    fleet = fleet_to_change(request, pk)
    form = NewProfileForm(posted(request))
    form.fields["strategy"] = forms.ModelChoiceField(
        fleet.strategies.present(),
        required=False,
        empty_label="None: every member, one at a time",
        help_text="Azure cannot change this later.",
    )
    form.order_fields(["name", "strategy"])

    def create(values: dict[str, Any]) -> Profile:
        name, strategy = values.pop("name"), values.pop("strategy")
        policy = Policy(**values)
        return profiles.create_profile(
            fleet, policy, actor=request.user, name=name, strategy=strategy
        )

    return dialog(
        request,
        title="New auto-upgrade profile",
        button="Create profile",
        text="Azure will create and start a run at each release on the channel, without asking.",
        form=form,
        act=create,
        back=reverse("fleet_profiles", args=[pk]),
    )


def edit(request: Request, pk: int) -> HttpResponse:
    profile = _profile_to_change(request, pk)
    now = asdict(profile.policy)
    form = EditProfileForm(posted(request), initial={**now, "etag": profile.etag})
    # A value that is newer than fleetweb must stay on offer, or saving would replace it.
    for name, known in (("channel", CHANNELS), ("node_image_selection", IMAGES)):
        if isinstance(field := form.fields[name], forms.ChoiceField) and now[name] not in known:
            field.choices = [*known.items(), (now[name], now[name])]

    def save(values: dict[str, Any]) -> Profile:
        etag = values.pop("etag")
        return profiles.edit_profile(profile, Policy(**values), actor=request.user, etag=etag)

    return _dialog(
        request, profile, title=f"Edit {profile.name}", button="Save", form=form, act=save
    )


def enable(request: Request, pk: int) -> HttpResponse:
    text = "Azure will create and start a run at the next release on its channel."
    return _switch(request, pk, "Enable", text, disabled=False)


def disable(request: Request, pk: int) -> HttpResponse:
    text = "Azure will start no more runs from it. Runs under way carry on."
    return _switch(request, pk, "Disable", text, disabled=True)


def delete(request: Request, pk: int) -> HttpResponse:
    profile = _profile_to_change(request, pk)
    return _dialog(
        request,
        profile,
        title=f"Delete {profile.name}?",
        button="Delete profile",
        text="The runs that it made stay, and those under way carry on.",
        act=lambda values: profiles.delete_profile(profile, actor=request.user),
        danger=True,
    )


def generate(request: Request, pk: int) -> HttpResponse:
    profile = _profile_to_change(request, pk)

    def ask(values: dict[str, Any]) -> str:
        operation = profile_runs.generate_run(profile, actor=request.user)
        return reverse("generated_run", args=[profile.fleet_id, operation.pk])

    return _dialog(
        request,
        profile,
        title=f"Generate a run from {profile.name}?",
        button="Generate run",
        text="Azure makes a run to the channel's current target. Nothing starts until you say so.",
        act=ask,
    )


def generated(request: Request, pk: int, operation_id: int) -> HttpResponse:
    """Waits for Azure's answer, then leads to the run."""
    fleet = fleet_or_404(request, pk)
    ours = Operation.objects.filter(kind=profile_runs.GENERATE, key__startswith=f"{fleet.key}/")
    operation = get_object_or_404(ours, pk=operation_id)
    if operation.state != Operation.State.DONE:
        return live.page(request, "profiles/generating.html", {"fleet": fleet, "asked": operation})
    if operation.result["existed"]:
        messages.info(request, "Azure already had this run for the profile's current target.")
    url = reverse("run", args=[operation.result["run"]])
    return done(request, url, go_to=url)


def _switch(request: Request, pk: int, verb: str, text: str, *, disabled: bool) -> HttpResponse:
    profile = _profile_to_change(request, pk)
    policy = replace(profile.policy, disabled=disabled)
    return _dialog(
        request,
        profile,
        title=f"{verb} {profile.name}?",
        button=verb,
        text=text,
        is_disabling=disabled,
        form=VersionForm(posted(request), initial={"etag": profile.etag}),
        act=lambda values: profiles.edit_profile(profile, policy, actor=request.user, **values),
    )


def _dialog(
    request: Request, profile: Profile, *, is_disabling: bool = False, **options: Any
) -> HttpResponse:
    back = reverse("fleet_profiles", args=[profile.fleet_id])
    cancels_edit = is_disabling and profiles.list_held_edits(profile).exists()
    refusal = None if cancels_edit else why_not_change([profile])
    return dialog(request, back=back, refusal=refusal, **options)


def _profile_to_change(request: Request, pk: int) -> Profile:
    profile = get_object_or_404(Profile.objects.visible_to(request.user), pk=pk)
    request.user.require(Role.OPERATOR, profile.key)
    return profile


urlpatterns = [
    path("fleets/<int:pk>/profiles/new/", new, name="new_profile"),
    path("fleets/<int:pk>/generated/<int:operation_id>/", generated, name="generated_run"),
    *(
        path(f"fleets/profiles/<int:pk>/{view.__name__}/", view, name=f"{view.__name__}_profile")
        for view in (edit, enable, disable, delete, generate)
    ),
]
