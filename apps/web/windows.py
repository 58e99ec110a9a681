"""Every cluster's maintenance windows, and changing them singly or in bulk."""

from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import datetime
from functools import cache, cached_property
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.urls import path, reverse
from django.utils import timezone
from django.utils.html import format_html

from apps.clusters import access, details, windows
from apps.clusters.filters import ClusterFilter
from apps.clusters.hubs import IS_HUB
from apps.clusters.models import Cluster
from apps.operations.filters import OperationFilter
from apps.planning.window_rules import TITLES, Schedule
from apps.planning.windows import AUTO_UPGRADE, NODE_OS, Window
from apps.planning.wording import count
from apps.web import bulk, window_forms
from apps.web.activity import OperationTable
from apps.web.clusters import NamedClusters, cluster_or_404, place_menus, present_clusters
from apps.web.kit import live
from apps.web.kit.dialogs import dialog, posted
from apps.web.kit.http import Request
from apps.web.kit.statuses import look
from apps.web.kit.tables import derived, listing
from apps.web.templatetags.windows import describe_opening

WITHOUT = "Without it, runs can begin such upgrades at any time, also those that are waiting now."


class WindowTable(NamedClusters):
    advice = "Only AKS clusters have maintenance windows, and none was found."

    pick = derived(bulk.TICK_ALL)
    kubernetes = derived("Kubernetes upgrades")
    node_images = derived("Node images")
    kubernetes_opening = derived("Kubernetes opening", visible=False)
    node_images_opening = derived("Node images opening", visible=False)

    class Meta:
        sequence = ("pick", "...")

    @cached_property
    def describe_opening(self) -> Callable[[Window], str]:
        return cache(describe_opening)

    def render_pick(self, record: Cluster) -> str:
        return bulk.tick(record)

    def render_kubernetes(self, record: Cluster) -> object:
        return self._cell(record, AUTO_UPGRADE)

    def render_node_images(self, record: Cluster) -> object:
        return self._cell(record, NODE_OS)

    def _cell(self, cluster: Cluster, name: str) -> object:
        if cluster.schedules is None:
            return look("Not read")
        if not (window := cluster.schedules.get(name.lower())):
            return "Any time"
        opens = self.describe_opening(window)
        return format_html('{}<small class="note">{}</small>', window.description, opens)

    def value_kubernetes(self, record: Cluster) -> str:
        return self._describe_window(record, AUTO_UPGRADE)

    def value_node_images(self, record: Cluster) -> str:
        return self._describe_window(record, NODE_OS)

    def value_kubernetes_opening(self, record: Cluster) -> datetime | None:
        return self.get_opening_start((record.schedules or {}).get(AUTO_UPGRADE.lower()))

    def value_node_images_opening(self, record: Cluster) -> datetime | None:
        return self.get_opening_start((record.schedules or {}).get(NODE_OS.lower()))

    @cached_property
    def get_opening_start(self) -> Callable[[Window | None], datetime | None]:
        now = timezone.now()
        return cache(
            lambda window: span.start if window and (span := window.next_opening(now)) else None
        )

    def _describe_window(self, cluster: Cluster, name: str) -> str:
        if cluster.schedules is None:
            return "Not read"
        window = cluster.schedules.get(name.lower())
        return window.description if window else "Any time"


def overview(request: Request) -> HttpResponse:
    rows = _aks(request).defer("document", "agent_pools")
    menus = {
        **place_menus(request),
        "has_window": ("Has window", [(name, f"Has a {title}") for name, title in TITLES.items()]),
        "lacks_window": (
            "Lacks window",
            [(name, f"Has no {title}") for name, title in TITLES.items()],
        ),
    }
    found = listing(request, WindowTable, ClusterFilter, rows, menus)
    return live.page(request, "windows/list.html", {"listing": found, "titles": TITLES})


def change_one(request: Request, pk: int, name: str, *, removing: bool) -> HttpResponse:
    cluster = cluster_or_404(request, pk)
    access.require_operator(request.user, cluster)
    current = details.maintenance_named(cluster, name, timezone.now())
    # Blocked dates that the form could not show must not be replaced by an empty box.
    unreadable = current.window and not current.schedule
    editor = window_forms.KeepingForm if unreadable else window_forms.ReplacingForm
    return _change(
        request,
        Cluster.objects.filter(pk=pk),
        name,
        window_forms.SeenForm if removing else editor,
        lambda schedule, version: windows.change_window(
            cluster, name, schedule, actor=request.user, version=version
        ),
        back=reverse("cluster", args=[pk]),
    )


def change_many(request: Request) -> HttpResponse:
    chosen = bulk.chosen(request, ClusterFilter, _aks(request).only("pk"))
    rows = Cluster.objects.filter(pk__in=[each.pk for each in chosen])
    name = request.GET.get("window", "")

    def act(schedule: Schedule | None, version: str) -> str:
        batch, _ = windows.change_windows(rows, name, schedule, actor=request.user, version=version)
        return reverse("window_batch", args=[batch])

    form_type = window_forms.SeenForm if "remove" in request.GET else window_forms.KeepingForm
    return _change(request, rows, name, form_type, act, back=reverse("windows"))


def progress(request: Request, batch: UUID) -> HttpResponse:
    rows = windows.batch_for(request.user, batch).order_by(bulk.FAILURES_FIRST, "id")
    if not (tally := Counter(rows.values_list("state", flat=True))):
        raise Http404
    found = listing(request, OperationTable, OperationFilter, rows)
    return live.page(
        request, "windows/batch.html", {"listing": found, "tally": sorted(tally.items())}
    )


def _change(
    request: Request,
    rows: QuerySet[Cluster],
    name: str,
    form_type: type[window_forms.SeenForm],
    change: Callable[[Schedule | None, str], object],
    *,
    back: str,
) -> HttpResponse:
    if name not in TITLES:
        raise Http404
    removing = form_type is window_forms.SeenForm
    selection = windows.select(rows, name, actor=request.user, removing=removing)
    chosen = selection.clusters
    alike = _alike(selection)
    only = alike[0][0].schedule if len(alike) == 1 else None
    initial = window_forms.initial_for(only) | {"version": selection.version}
    form = form_type(posted(request), initial=initial)

    def act(values: dict[str, Any]) -> object:
        return change(form.schedule(), values["version"])

    whose = chosen[0].name if len(chosen) == 1 else count(len(chosen), "cluster")
    verb = "Remove" if removing else "Set"
    return dialog(
        request,
        title=f"{verb} the {TITLES[name]}" + (f" of {whose}" if chosen else ""),
        button=f"{verb} window",
        text=WITHOUT if removing else "",
        body="windows/_selection.html",
        context={"selection": selection, "alike": alike},
        form=form,
        act=act,
        back=back,
        danger=removing,
        refusal=windows.why_not_change(selection),
    )


def _alike(selection: windows.Selection) -> list[tuple[details.Maintenance, list[Cluster]]]:
    """The clusters, grouped by the window that they have now."""
    groups, now = defaultdict(list), timezone.now()
    for cluster in selection.clusters:
        groups[(cluster.schedules or {}).get(selection.name.lower())].append(cluster)
    return [
        (details.maintenance_named(each[0], selection.name, now), each) for each in groups.values()
    ]


def _aks(request: Request) -> QuerySet[Cluster]:
    return present_clusters(request).filter(kind=Cluster.Kind.AKS).exclude(IS_HUB)


ONE = "clusters/<int:pk>/windows/<str:name>/"
urlpatterns = [
    path("clusters/windows/", overview, name="windows"),
    path("clusters/windows/change/", change_many, name="change_windows"),
    path("clusters/windows/batches/<uuid:batch>/", progress, name="window_batch"),
    path(ONE, change_one, {"removing": False}, name="set_window"),
    path(f"{ONE}remove/", change_one, {"removing": True}, name="remove_window"),
]
