from dataclasses import asdict, fields
from typing import Any

from django import forms
from django.http import HttpResponse
from django.urls import path, reverse

from apps.accounts.models import Role
from apps.fleets import rules, selectors, services
from apps.fleets.setup import Hub, Setup
from apps.planning.errors import Invalid
from apps.runs import fleet_guards
from apps.web.fleets import fleet_to_change
from apps.web.kit.dialogs import dialog, posted
from apps.web.kit.http import Request
from apps.web.kit.tables import values_of
from apps.web.pairs_field import Pairs

HUB_FIELDS = [field.name for field in fields(Hub)]


class SetupForm(forms.Form):
    template_name = "fleets/_form.html"

    tags = Pairs("Tags")
    system_identity = forms.BooleanField(label="System-assigned identity", required=False)
    user_identities = forms.CharField(
        label="User-assigned identities",
        help_text="One resource ID a line.",
        required=False,
        widget=forms.Textarea({"rows": 2, "spellcheck": "false"}),
    )
    hub = forms.BooleanField(
        label="Add a hub cluster",
        help_text="Upgrades need none. Azure bills for a hub, and cannot change or remove it.",
        required=False,
    )
    dns_prefix = forms.CharField(label="DNS prefix", required=False)
    vm_size = forms.CharField(label="VM size", required=False)
    node_subnet = forms.CharField(label="Node subnet ID", required=False)
    private_cluster = forms.BooleanField(
        help_text=(
            "Needs a node subnet. Before you save, give the service principal “Azure Kubernetes "
            "Service - Fleet RP” the Network Contributor role on that subnet."
        ),
        required=False,
    )
    vnet_integration = forms.BooleanField(
        label="API server VNet integration",
        help_text="Needs a user-assigned identity.",
        required=False,
    )
    api_server_subnet = forms.CharField(label="API server subnet ID", required=False)

    def hub_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in HUB_FIELDS]

    def add_error(self, field: str | None, error: Any) -> None:
        """Rules name a hub's settings by path, such as `hub.vm_size`; here each is a field."""
        if field == "hub" and isinstance(error, str) and error.startswith("hub."):
            field, _, error = error.removeprefix("hub.").partition(": ")
        super().add_error(field, error)


class PlaceForm(forms.Form):
    name = forms.CharField(help_text="Lower-case letters, digits and hyphens.")
    subscription = forms.ChoiceField()
    resource_group = forms.CharField(help_text="It must exist already.")
    location = forms.CharField(
        help_text="Such as westeurope. Members can be in any region.",
        widget=forms.TextInput({"list": "locations"}),
    )


class NewFleetForm(SetupForm, PlaceForm):
    pass


class EditFleetForm(SetupForm):
    etag = forms.CharField(widget=forms.HiddenInput, required=False)


class NameForm(forms.Form):
    confirm = forms.CharField(
        label="Type the fleet's name to confirm", widget=forms.TextInput({"autocomplete": "off"})
    )


def new(request: Request) -> HttpResponse:
    user = request.user
    choices = [(each.arm_id.name, each.name) for each in selectors.subscriptions_to_build_in(user)]
    if not choices:
        user.require(Role.OPERATOR)
    form = NewFleetForm(posted(request))
    form.fields["subscription"] = forms.ChoiceField(choices=choices)

    def create(values: dict[str, Any]) -> str:
        place = {name: values[name] for name in PlaceForm.base_fields}
        fleet = services.create_fleet(_setup(values), actor=user, **place)
        return reverse("fleet", args=[fleet.pk])

    return dialog(
        request,
        title="New fleet",
        button="Create fleet",
        form=form,
        body="fleets/_locations.html",
        context={"locations": values_of(selectors.visible_clusters(user), "location")},
        act=create,
        back=reverse("fleets"),
        refusal=None if choices else "fleetweb has not read any subscription yet.",
    )


def edit(request: Request, pk: int) -> HttpResponse:
    fleet = fleet_to_change(request, pk)
    now = fleet.setup
    initial = {**asdict(now), "user_identities": "\n".join(now.user_identities), "etag": fleet.etag}
    form = EditFleetForm(posted(request), initial=initial)
    form.fields["tags"].initial = now.tags
    if now.hub:
        for name in ("hub", *HUB_FIELDS):
            del form.fields[name]
    return dialog(
        request,
        title=f"Edit {fleet.name}",
        button="Save",
        form=form,
        act=lambda values: services.edit_fleet(
            fleet, _setup(values, now.hub), actor=request.user, etag=values["etag"]
        ),
        back=reverse("fleet_settings", args=[pk]),
        refusal=rules.why_not_change([fleet]),
    )


def delete(request: Request, pk: int) -> HttpResponse:
    fleet = fleet_to_change(request, pk, Role.ADMIN)
    return dialog(
        request,
        title=f"Delete {fleet.name}?",
        button="Delete fleet",
        text=(
            "Azure deletes the fleet with its hub, strategies, profiles and runs. Its clusters "
            "leave it and keep running. Its history stays here."
        ),
        form=NameForm(posted(request)),
        act=lambda values: services.delete_fleet(fleet, actor=request.user, **values),
        back=reverse("fleet_settings", args=[pk]),
        danger=True,
        refusal=rules.why_not_change([fleet]) or fleet_guards.why_not_delete(fleet.key),
    )


def _setup(values: dict[str, Any], hub: Hub | None = None) -> Setup:
    if hub is None:
        chosen = Hub(**{name: values[name] for name in HUB_FIELDS})
        if not values["hub"] and chosen != Hub():
            raise Invalid({"hub": "Tick this to add a hub, or clear the hub's settings."})
        hub = chosen if values["hub"] else None
    return Setup(values["tags"], values["system_identity"], values["user_identities"].split(), hub)


urlpatterns = [
    path("fleets/new/", new, name="new_fleet"),
    path("fleets/<int:pk>/edit/", edit, name="edit_fleet"),
    path("fleets/<int:pk>/delete/", delete, name="delete_fleet"),
]
