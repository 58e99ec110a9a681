"""Picking clusters and joining them to a fleet."""

from functools import cached_property
from typing import Any

import django_tables2 as tables
from django import forms
from django.http import HttpResponse
from django.urls import path
from django.utils.html import format_html

from apps.clusters.filters import ClusterFilter
from apps.clusters.models import Cluster
from apps.fleets import membership, selectors
from apps.fleets.models import Member
from apps.planning.wording import count
from apps.web import bulk
from apps.web.clusters import cluster_look
from apps.web.fleets import fleet_to_change
from apps.web.kit import cells, live
from apps.web.kit.dialogs import posted
from apps.web.kit.http import Request
from apps.web.kit.tables import Table, derived, listing, values_of
from apps.web.pairs_field import Pairs


class PlacementForm(forms.Form):
    group = forms.CharField(
        required=False, help_text="A strategy leaves out members in no group that it names."
    )
    labels = Pairs("Labels")


class CandidateTable(Table):
    noun = "cluster"
    advice = "Every AKS cluster that you may operate is in a fleet. Search to see which."

    tick = derived(bulk.TICK_ALL)
    name = tables.Column()
    version = derived("Version", "version_order")
    location = tables.Column()
    resource_group = derived("Resource group", accessor="arm_id__resource_group")
    state = derived("State", "state")

    @cached_property
    def homes(self) -> dict[int, str]:
        shown = [row.record.pk for row in self.paginated_rows]
        members = Member.objects.present().filter(cluster__in=shown).select_related("fleet")
        return {each.cluster_id: membership.home_of(each, self.request.user) for each in members}

    def render_tick(self, record: Cluster) -> str:
        return "" if record.pk in self.homes else bulk.tick(record)

    def render_name(self, record: Cluster) -> str:
        return cells.link("cluster", record.pk, record.name)

    def render_version(self, record: Cluster) -> str:
        return cells.version(record.kubernetes_version)

    def render_state(self, record: Cluster) -> Any:
        if home := self.homes.get(record.pk):
            return format_html('<span class="muted">Already in {}</span>', home)
        return cluster_look(record)

    def value_version(self, record: Cluster) -> str:
        return record.kubernetes_version

    def value_state(self, record: Cluster) -> object:
        home = self.homes.get(record.pk)
        return f"Already in {home}" if home else cluster_look(record)


def candidates(request: Request, pk: int) -> HttpResponse:
    fleet = fleet_to_change(request, pk)
    everything = selectors.operable_clusters(request.user)
    free = selectors.in_no_fleet(everything)
    menus = {
        "kubernetes_version": ("Version", values_of(free, "minor")),
        "location": ("Location", values_of(free, "location")),
    }
    # A search also finds clusters in fleets, to say why they are not on offer.
    rows = everything if request.GET.get("q") else free
    found = listing(request, CandidateTable, ClusterFilter, rows, menus)
    return live.page(request, "members/join.html", {"fleet": fleet, "listing": found})


def join(request: Request, pk: int) -> HttpResponse:
    fleet = fleet_to_change(request, pk)
    rows = selectors.operable_clusters(request.user)
    if request.GET.get("scope") == "filter":
        rows = selectors.in_no_fleet(rows)
    clusters = bulk.chosen(request, ClusterFilter, rows)
    return bulk.bulk_dialog(
        request,
        fleet,
        clusters,
        title=f"Join {count(len(clusters), 'cluster')} to {fleet.name}?",
        button="Join",
        form=PlacementForm(posted(request)),
        act=lambda values: membership.join_many(fleet, clusters, actor=request.user, **values),
    )


urlpatterns = [
    path("fleets/<int:pk>/join/", candidates, name="join_clusters"),
    path("fleets/<int:pk>/join/confirm/", join, name="confirm_join"),
]
