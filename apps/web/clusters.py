from functools import cached_property
from typing import Any

import django_tables2 as tables
from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils import timezone
from django.utils.html import format_html

from apps.clusters import access, details, upgrades
from apps.clusters.filters import ClusterFilter
from apps.clusters.history import history
from apps.clusters.models import Cluster
from apps.clusters.survey import Term, Terms
from apps.fleets import selectors
from apps.fleets.models import Fleet
from apps.mirror.models import Subscription
from apps.planning.reached import list_trailing_pools
from apps.planning.wording import count
from apps.runs.models import ClusterUpgrade
from apps.web.kit import cells, live, statuses
from apps.web.kit.http import Request
from apps.web.kit.statuses import Look
from apps.web.kit.tables import Menus, Table, derived, listing, values_of

ENDING_SOON_DAYS = 90
HISTORY_SHOWN = 20


def cluster_look(cluster: Cluster) -> Look:
    if cluster.gone_at:
        return statuses.GONE
    if cluster.kind == Cluster.Kind.ARC:
        return Look("Arc: runs do not cover it", statuses.IDLE, "no-symbol")
    if not cluster.in_azure:
        return Look("Cannot be read", statuses.ATTENTION, "question-mark-circle")
    if cluster.state == "Error":
        return Look("Error", statuses.BAD, "x-mark")
    return statuses.look(cluster.state)


def support_look(term: Term) -> Look:
    if term.days_left is None:
        return Look("No dates", statuses.IDLE, "question-mark-circle")
    if term.days_left < 0:
        return Look(f"Ended {count(-term.days_left, 'day')} ago", statuses.BAD, "x-mark")
    words = f"{count(term.days_left, 'day')} left"
    if term.days_left <= ENDING_SOON_DAYS:
        return Look(words, statuses.ATTENTION, "clock")
    return Look(words, statuses.DONE, "check")


def get_cluster_support_look(cluster: Cluster, term: Term) -> Look:
    """Return the support badge, which is an upper bound if the reported minor is unconfirmed."""
    is_reported_minor = cluster.kubernetes_version.startswith(f"{cluster.minor}.")
    if cluster.version_confirmed is False and is_reported_minor and (term.days_left or 0) > 0:
        label = f"At most {count(term.days_left or 0, 'day')} left"
        return Look(label, statuses.ATTENTION, "question-mark-circle")
    return support_look(term)


class NamedClusters(Table):
    """The columns with which every list of clusters begins."""

    noun = "cluster"
    advice = "No cluster was found in the subscriptions that fleetweb reads."

    name = derived("Name", "name")
    fleet_name = derived("Fleet", "fleet_name")

    def render_name(self, record: Cluster) -> str:
        return cells.link("cluster", record.pk, record.name)

    def value_name(self, record: Cluster) -> str:
        return record.name

    def render_fleet_name(self, record: Any) -> str:
        return cells.link("fleet", record.fleet_id, record.fleet_name) if record.fleet_id else "—"

    def value_fleet_name(self, record: Any) -> object:
        return record.fleet_name


class ClusterTable(NamedClusters):
    version = derived("Version", "version_order", attrs={"td": {"class": "nowrap"}})
    support = derived("Support")
    location = tables.Column()
    node_count = derived("Nodes", "node_count", attrs={"cell": {"class": "number"}})
    kind = tables.Column()
    state = derived("State", "state")

    @cached_property
    def terms(self) -> Terms:
        return Terms()

    def render_version(self, record: Cluster) -> str:
        behind = f"{count(record.trailing_pools, 'pool')} behind" if record.trailing_pools else ""
        unconfirmed = "unconfirmed" if record.version_confirmed is False else ""
        notes = ", ".join(filter(None, ["LTS" if record.lts else "", unconfirmed, behind]))
        return format_html(
            "{}<br><small>{}</small>", cells.version(record.kubernetes_version), notes
        )

    def value_version(self, record: Cluster) -> str:
        return record.kubernetes_version

    def render_support(self, record: Cluster) -> Look:
        return get_cluster_support_look(record, self.terms.of(record))

    def value_support(self, record: Cluster) -> object:
        return self.terms.of(record).last_day

    def render_node_count(self, record: Cluster) -> object:
        # Azure reports no count for AKS Automatic and some pool types.
        return record.node_count if record.in_azure and record.node_count else "—"

    def render_state(self, record: Cluster) -> Look:
        return cluster_look(record)

    def value_node_count(self, record: Cluster) -> int | None:
        return record.node_count if record.in_azure else None

    value_state = render_state


def present_clusters(request: Request) -> QuerySet[Cluster]:
    return selectors.clusters_for(request.user).filter(gone_at=None)


def cluster_or_404(request: Request, pk: int) -> Cluster:
    return get_object_or_404(selectors.clusters_for(request.user), pk=pk)


def place_menus(request: Request) -> Menus:
    user = request.user
    subscriptions = Subscription.objects.present().visible_to(user).order_by("name")
    return {
        "fleet": ("Fleet", Fleet.objects.present().visible_to(user).values_list("pk", "name")),
        "location": ("Location", values_of(present_clusters(request), "location")),
        "subscription": ("Subscription", [(each.arm_id.name, each.name) for each in subscriptions]),
    }


def clusters(request: Request) -> HttpResponse:
    rows = present_clusters(request).defer("document", "windows", "agent_pools", "success_history")
    menus: Menus = {
        "kubernetes_version": ("Version", values_of(rows, "minor")),
        "kind": ("Kind", Cluster.Kind.choices),
        "in_fleet": ("Membership", [("true", "In a fleet"), ("false", "In no fleet")]),
        **place_menus(request),
    }
    found = listing(request, ClusterTable, ClusterFilter, rows, menus)
    return live.page(request, "clusters/list.html", {"listing": found})


def cluster(request: Request, pk: int) -> HttpResponse:
    row, now = cluster_or_404(request, pk), timezone.now()
    term, visible = Terms().of(row), present_clusters(request)
    context = {
        "cluster": row,
        "look": cluster_look(row),
        "operator": access.may_operate(request.user, row) and not settings.READ_ONLY,
        "term": term,
        "support": get_cluster_support_look(row, term),
        "trailing_pools": list_trailing_pools(row.facts) if row.facts else [],
        "today": now.date(),
        "offers": details.available_upgrades(row),
        "maintenance": details.maintenance(row, now),
        "window_change": details.window_changes(row).first(),
        "history": history(row, request.user, ClusterUpgrade.objects.all())[:HISTORY_SHOWN],
        "nexus_cluster": visible.filter(arcs=row).first(),
        "arc": visible.filter(nexus_cluster=row).first(),
        "upgrade": upgrades.latest(row),
    }
    return live.page(request, "clusters/detail.html", context)


urlpatterns = [
    path("clusters/", clusters, name="clusters"),
    path("clusters/<int:pk>/", cluster, name="cluster"),
]
