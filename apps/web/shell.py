"""The frame around every page: navigation, the age of the data, and the viewer's own actions."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.utils import timezone

from apps.approvals.selectors import requests_for
from apps.mirror import readings
from apps.mirror.readings import Freshness
from apps.operations.models import Operation
from apps.runs.overview import awaiting_a_person
from apps.sync.services import may_sync
from apps.web.kit import live
from apps.web.kit.http import Request

NAVIGATION = (
    ("overview", "Overview", "home"),
    ("approvals", "Approvals", "hand-raised"),
    ("runs", "Runs", "play"),
    ("campaigns", "Campaigns", "flag"),
    ("calendar", "Calendar", "calendar-days"),
    ("freezes", "Freezes", "lock-closed"),
    ("fleets", "Fleets", "rectangle-group"),
    ("clusters", "Clusters", "server-stack"),
    ("operations", "Activity", "queue-list"),
    ("policies", "Settings", "cog-6-tooth"),
)
SHOW_DONE, SHOW_FAILED = timedelta(seconds=4), timedelta(seconds=30)


@dataclass(frozen=True)
class Frame:
    request: Request
    # The run whose board is open, if any.
    live_key: str

    @property
    def demo(self) -> bool:
        return settings.DEMO

    @property
    def read_only(self) -> bool:
        return settings.READ_ONLY

    @property
    def may_sync(self) -> bool:
        return may_sync(self.request.user)

    @property
    def navigation(self) -> list[tuple[str, str, str, bool]]:
        section = self.request.path.split("/")[1]
        urls = {route: reverse(route) for route, _, _ in NAVIGATION}
        return [
            (urls[route], label, icon, urls[route].split("/")[1] == section)
            for route, label, icon in NAVIGATION
        ]

    @cached_property
    def approvals(self) -> int:
        return (
            awaiting_a_person(self.request.user).count() + requests_for(self.request.user).count()
        )

    @cached_property
    def freshness(self) -> Freshness:
        user, key = self.request.user, self.live_key
        return live.briefly(
            f"freshness {user.scopes()} {key}", lambda: readings.freshness(user, run_key=key)
        )

    @cached_property
    def operations(self) -> list[Operation]:
        now = timezone.now()
        recent = Q(state=Operation.State.FAILED, finished_at__gt=now - SHOW_FAILED)
        recent |= Q(finished_at__gt=now - SHOW_DONE) | Q(state=Operation.State.PENDING, held=False)
        recent |= Q(held=True, created_at__gt=now - SHOW_FAILED)
        mine = Operation.objects.filter(recent, actor=self.request.user, batch=None)
        return list(mine.filter(created_at__gt=now - timedelta(minutes=5)).defer("payload")[:3])

    @property
    def pulse_seconds(self) -> int:
        return 1 if self.operations or self.freshness.unread else 15


def pulse(request: Request) -> HttpResponse:
    return render(
        request, "shell/pulse.html", {"frame": Frame(request, request.GET.get("run", ""))}
    )


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})


urlpatterns = [
    path("pulse/", pulse, name="pulse"),
    path("healthz", healthz),
]
