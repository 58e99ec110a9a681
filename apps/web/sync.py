from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from apps.accounts.models import Role
from apps.clusters.refresh import readable_aks
from apps.mirror import readings
from apps.mirror.models import Reading, Subscription
from apps.sync import services
from apps.upkeep import heartbeats
from apps.web.kit import live
from apps.web.kit.dialogs import done
from apps.web.kit.http import Request


def status(request: Request) -> HttpResponse:
    subscriptions = {each.key: each for each in Subscription.objects.defer("document")}
    groups = _grouped(request, lambda each: each.key and readings.subscription_key(each.key))
    rows = [
        {
            **_summary(parts, dated=readings.INVENTORY),
            "name": str(subscriptions.get(key, key)) or "List of subscriptions",
            "subscription": subscriptions.get(key),
        }
        for key, parts in groups.items()
    ]
    rows.sort(key=lambda row: (not row["failures"], row["name"]))
    return _page(request, "sync.html", rows=rows, pulses=heartbeats.pulses())


def subscription(request: Request, pk: int) -> HttpResponse:
    found = get_object_or_404(Subscription, pk=pk)
    groups = _grouped(request, lambda each: each.kind, under=found.key)
    # Someone with a role on one fleet sees the readings of that fleet.
    if not groups and not request.user.can(Role.VIEWER, found.key):
        raise Http404
    rows = [
        {**_summary(groups[kind], dated=[kind]), "name": kind.label, "every": every}
        for kind, every in readings.INTERVALS.items()
        if kind in groups
    ]
    return _page(request, "sync/subscription.html", under=found.key, rows=rows, subscription=found)


def _grouped(
    request: Request, by: Callable[[Reading], str], *, under: str = ""
) -> dict[str, list[Reading]]:
    groups: dict[str, list[Reading]] = defaultdict(list)
    visible = readings.visible_to(request.user).filter(key__startswith=under).order_by("key")
    for reading in visible.annotate(late=readings.overdue()):
        groups[by(reading)].append(reading)
    return groups


def _summary(parts: list[Any], *, dated: Collection[str]) -> dict[str, Any]:
    times = (each.read_at for each in parts if each.read_at and each.kind in dated)
    return {
        "size": len(parts),
        "failures": [each for each in parts if each.error],
        "unread": any(not each.read_at and not each.error for each in parts),
        "overdue": any(each.late for each in parts),
        "read_at": min(times, default=None),
    }


def _page(request: Request, template: str, *, under: str = "", **context: Any) -> HttpResponse:
    clusters = readable_aks().filter(request.user.reach(), key__startswith=under)
    unread = clusters.filter(windows_read_at=None).count()
    return live.page(request, template, {**context, "windows_unread": unread})


@require_POST
def sync_now(request: Request) -> HttpResponse:
    services.sync_now(actor=request.user)
    return done(request, reverse("sync"))


urlpatterns = [
    path("sync/", status, name="sync"),
    path("sync/<int:pk>/", subscription, name="sync_subscription"),
    path("sync/now/", sync_now, name="sync_now"),
]
