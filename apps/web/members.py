import django_tables2 as tables
from django.http import HttpResponse
from django.urls import path, reverse
from django.utils.html import format_html

from apps.fleets import selectors
from apps.fleets.filters import MemberFilter
from apps.fleets.models import Member
from apps.web import bulk
from apps.web.clusters import cluster_look
from apps.web.fleets import fleet_or_404
from apps.web.kit import cells, live
from apps.web.kit.http import Request
from apps.web.kit.statuses import look
from apps.web.kit.tables import Table, derived, listing, values_of
from apps.web.templatetags.ui import may


class MemberTable(Table):
    noun = "member"
    advice = "This fleet has no members. Join clusters to it, then put them in groups."

    tick = derived(bulk.TICK_ALL)
    name = tables.Column()
    group = tables.Column()
    version = derived("Version", "cluster__version_order")
    location = tables.Column(accessor="cluster__location", verbose_name="Location")
    labels = derived("Labels")
    state = derived("State", "cluster__state")
    last_error = tables.Column("Error", visible=False)
    change = derived("")

    def render_tick(self, record: Member) -> str:
        return bulk.tick(record)

    def render_change(self, record: Member) -> str:
        edit = cells.opens(reverse("edit_member", args=[record.pk]))
        return format_html('<a {} aria-label="Edit {}">Edit</a>', edit, record.name)

    def render_name(self, record: Member) -> str:
        return cells.link("cluster", record.cluster_id, record.name)

    def render_version(self, record: Member) -> str:
        return cells.version(record.cluster.kubernetes_version)

    def render_labels(self, record: Member) -> str:
        return cells.chips(record.own_labels)

    def render_state(self, record: Member) -> object:
        if record.state == "Succeeded":
            return cluster_look(record.cluster)
        if error := record.last_error:
            return format_html('{}<small class="note">{}</small>', look(record.state), error)
        return look(record.state)

    def value_version(self, record: Member) -> str:
        return record.cluster.kubernetes_version

    def value_labels(self, record: Member) -> str:
        return " ".join(f"{key}={value}" for key, value in sorted(record.own_labels.items()))

    def value_state(self, record: Member) -> object:
        return cluster_look(record.cluster) if record.state == "Succeeded" else look(record.state)


def members(request: Request, pk: int) -> HttpResponse:
    fleet = fleet_or_404(request, pk)
    rows = selectors.members_for(request.user).filter(fleet=fleet, gone_at=None)
    menus = {
        "group": ("Group", values_of(rows, "group")),
        "kubernetes_version": ("Version", values_of(rows, "cluster__minor")),
        "location": ("Location", values_of(rows, "cluster__location")),
    }
    hidden = () if may(request.user, "operator", fleet) else ("tick", "change")
    found = listing(request, MemberTable, MemberFilter, rows, menus, exclude=hidden)
    return live.page(request, "fleets/members.html", {"fleet": fleet, "listing": found})


urlpatterns = [path("fleets/<int:pk>/", members, name="fleet")]
