from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse

from apps.accounts.models import Role
from apps.fleets import membership, rules, selectors
from apps.fleets.filters import MemberFilter
from apps.fleets.models import Fleet, Member
from apps.planning.wording import count
from apps.web import bulk, joining, regrouping
from apps.web.fleets import fleet_to_change
from apps.web.kit.dialogs import dialog, posted
from apps.web.kit.http import Request
from apps.web.pairs_field import Pairs


class MemberForm(joining.PlacementForm):
    etag = forms.CharField(widget=forms.HiddenInput, required=False)


class ManyForm(forms.Form):
    group = forms.CharField(required=False, help_text="Left empty, each keeps its group.")
    ungroup = forms.BooleanField(label="Take them out of their groups", required=False)
    set_labels = Pairs("Labels to set", "One name=value a line. Other labels stay.")
    remove_labels = forms.CharField(
        label="Labels to remove", help_text="Their names, with commas between.", required=False
    )

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        ungroup = values.pop("ungroup", False)
        if ungroup and values.get("group"):
            raise forms.ValidationError({"ungroup": "Give a group or tick this, not both."})
        return values | {
            "group": "" if ungroup else values.get("group") or None,
            "remove_labels": values.get("remove_labels", "").replace(",", " ").split(),
        }


def edit(request: Request, pk: int) -> HttpResponse:
    member = get_object_or_404(selectors.members_for(request.user), pk=pk)
    request.user.require(Role.OPERATOR, member.key)
    initial = {"group": member.group, "labels": member.own_labels, "etag": member.etag}
    return dialog(
        request,
        title=f"Edit {member.name}",
        button="Save",
        body="members/_about.html",
        context={"member": member},
        form=MemberForm(posted(request), initial=initial),
        act=lambda values: membership.edit(member, actor=request.user, **values),
        back=reverse("fleet", args=[member.fleet_id]),
        refusal=rules.why_not_change([member]),
    )


def edit_many(request: Request, pk: int) -> HttpResponse:
    fleet, members = _chosen(request, pk)
    return bulk.bulk_dialog(
        request,
        fleet,
        members,
        title=f"Edit {count(len(members), 'member')}",
        button="Save",
        text="Runs that exist already keep the members that they were made with.",
        form=ManyForm(posted(request)),
        act=lambda values: membership.edit_many(fleet, members, actor=request.user, **values),
        refusal=rules.why_not_change(members),
    )


def leave(request: Request, pk: int) -> HttpResponse:
    fleet, members = _chosen(request, pk)
    return bulk.bulk_dialog(
        request,
        fleet,
        members,
        title=f"Remove {count(len(members), 'member')} from {fleet.name}?",
        button="Remove",
        text="The clusters keep running. A run that has yet to upgrade one of them may fail.",
        act=lambda values: membership.leave_many(fleet, members, actor=request.user),
        danger=True,
        refusal=rules.why_not_change(members),
    )


def _chosen(request: Request, pk: int) -> tuple[Fleet, list[Member]]:
    fleet = fleet_to_change(request, pk)
    rows = selectors.members_for(request.user).filter(fleet=fleet, gone_at=None)
    return fleet, bulk.chosen(request, MemberFilter, rows)


urlpatterns = [
    path("fleets/members/<int:pk>/edit/", edit, name="edit_member"),
    path("fleets/<int:pk>/members/edit/", edit_many, name="edit_members"),
    path("fleets/<int:pk>/members/remove/", leave, name="remove_members"),
    *bulk.urlpatterns,
    *joining.urlpatterns,
    *regrouping.urlpatterns,
]
