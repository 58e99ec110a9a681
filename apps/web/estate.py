"""The estate view and the support calendar."""

from dataclasses import asdict

from django import forms
from django.conf import settings
from django.http import HttpResponse
from django.urls import path, reverse
from django.utils.html import format_html_join

from apps.accounts.models import Role
from apps.clusters import support
from apps.clusters.filters import ClusterFilter
from apps.clusters.models import Cluster
from apps.clusters.survey import survey
from apps.planning.reached import get_state_gap, list_trailing_pools
from apps.planning.support import AS_OF, SOURCE
from apps.planning.versions import Version
from apps.web.clusters import NamedClusters, place_menus, present_clusters, support_look
from apps.web.kit import cells, live
from apps.web.kit.dialogs import dialog, posted
from apps.web.kit.forms import Prose
from apps.web.kit.http import Request
from apps.web.kit.statuses import look
from apps.web.kit.tables import derived, listing


class TrailingTable(NamedClusters):
    advice = "Every pool that fleetweb can read runs its control plane's version."

    version = derived("Control plane", "version_order")
    pools = derived("Pools behind", "trailing_pools")

    def render_version(self, record: Cluster) -> str:
        return cells.version(record.kubernetes_version)

    def render_pools(self, record: Cluster) -> str:
        pools = list_trailing_pools(record.facts) if record.facts else []
        rows = (
            (
                pool.name,
                cells.version(pool.version),
                look(pool.state) if get_state_gap(pool) else "",
            )
            for pool in pools
        )
        return format_html_join(", ", "{} {} {}", rows)

    def value_version(self, record: Cluster) -> str:
        return record.kubernetes_version

    def value_pools(self, record: Cluster) -> str:
        pools = list_trailing_pools(record.facts) if record.facts else []
        rows = (
            (pool.name, str(pool.version or "Unknown"), pool.state if get_state_gap(pool) else "")
            for pool in pools
        )
        return ", ".join(" ".join(filter(None, row)) for row in rows)


def _day(label: str) -> forms.DateField:
    return forms.DateField(label=label, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))


class DatesForm(forms.Form):
    minor = forms.CharField(help_text="Such as 1.36.")
    released = _day("Released")
    ends = _day("Last day of support")
    lts_ends = _day("Last day of long-term support")
    reason = Prose("Reason", help_text="Say where the dates come from.")


def estate(request: Request) -> HttpResponse:
    clusters = present_clusters(request)
    trailing = clusters.filter(trailing_pools__gt=0)
    found = survey(clusters)
    context = {
        "listing": listing(request, TrailingTable, ClusterFilter, trailing, place_menus(request)),
        "minors": found.minors,
        "cohorts": [(each, support_look(each.term)) for each in found.cohorts],
        "fleets": [
            (
                each,
                [(it, each.versions[it]) for it in found.minors],
                support_look(each.first_to_end),
            )
            for each in found.fleets
        ],
    }
    return live.page(request, "estate/estate.html", context)


def calendar(request: Request) -> HttpResponse:
    context = {
        "lines": support.lines(),
        "source": SOURCE,
        "as_of": AS_OF,
        "admin": request.user.can(Role.ADMIN) and not settings.READ_ONLY,
    }
    return live.page(request, "estate/calendar.html", context)


def correct(request: Request) -> HttpResponse:
    request.user.require(Role.ADMIN)
    minor = Version.parse(request.GET.get("minor"))
    dates = support.calendar().get(minor) if minor else None
    return dialog(
        request,
        title=f"Correct the dates of {minor}" if dates else "Add a version",
        button="Save dates",
        form=DatesForm(posted(request), initial={"minor": minor, **asdict(dates)} if dates else {}),
        act=lambda values: support.correct(actor=request.user, **values),
        back=reverse("support_calendar"),
    )


def reset(request: Request, minor: str) -> HttpResponse:
    request.user.require(Role.ADMIN)
    return dialog(
        request,
        title=f"Drop the correction of {minor}?",
        button="Drop correction",
        text="The dates that ship with fleetweb apply again, if it has any for this version.",
        act=lambda values: support.reset(minor, actor=request.user),
        back=reverse("support_calendar"),
    )


urlpatterns = [
    path("clusters/estate/", estate, name="estate"),
    path("clusters/support/", calendar, name="support_calendar"),
    path("clusters/support/correct/", correct, name="correct_support"),
    path("clusters/support/<str:minor>/reset/", reset, name="reset_support"),
]
