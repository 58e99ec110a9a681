from datetime import datetime

import django_tables2 as tables
from django.http import HttpResponse
from django.urls import path
from django.utils.html import format_html

from apps.filters import alias_version_order
from apps.fleets.models import Fleet
from apps.planning import progress as states
from apps.planning.outcome import INCOMPLETE, UNVERIFIED, VERIFIED
from apps.runs import drafts, selectors
from apps.runs.filters import RunFilter
from apps.runs.models import Run
from apps.web.fleets import fleet_or_404
from apps.web.kit import cells, live
from apps.web.kit.http import Request
from apps.web.kit.statuses import Look, look, run_look
from apps.web.kit.tables import Menus, Table, derived, listing

STATES = sorted(states.MOVING | states.ENDED | {states.NOT_STARTED})
MENUS: Menus = {
    "state": ("State", [(state, look(state).word) for state in STATES]),
    "outcome": ("Outcome", [(each, each.title()) for each in (VERIFIED, INCOMPLETE, UNVERIFIED)]),
    "upgrade_type": ("Type", [(each, each) for each in drafts.UPGRADE_TYPES]),
    "gone": ("In Azure", [("true", "Deleted from Azure")]),
}


class RunTable(Table):
    noun = "run"
    advice = "A run upgrades a fleet's members, stage by stage. Choose New run to plan one."

    name = tables.Column()
    fleet = tables.Column(order_by="fleet__name")
    target = tables.Column("Upgrade", order_by="version_order", attrs={"td": {"class": "nowrap"}})
    state = tables.Column()
    members = derived("Members", attrs={"td": {"class": "wide"}})
    started_at = tables.Column("Started")

    def render_name(self, record: Run) -> str:
        return cells.link("run", record.pk, record.name)

    def render_fleet(self, record: Run) -> str:
        return cells.link("fleet", record.fleet_id, record.fleet.name)

    def render_state(self, record: Run) -> Look:
        return run_look(record)

    def render_members(self, record: Run) -> str:
        return format_html(
            '<span class="metered">{}<small>{} of {}</small></span>',
            cells.progress_bar(record.tally),
            record.tally.get(states.COMPLETED, 0),
            record.member_count,
        )

    def render_started_at(self, value: datetime) -> str:
        return cells.ago(value)

    def value_members(self, record: Run) -> str:
        return f"{record.tally.get(states.COMPLETED, 0)} of {record.member_count}"

    value_state = render_state


def runs(request: Request, pk: int | None = None) -> HttpResponse:
    gone = request.GET.get("gone") == "true"
    rows = selectors.runs_for(request.user).filter(gone_at__isnull=not gone).defer("document")
    rows = alias_version_order(rows)
    if pk is None:
        fleets = Fleet.objects.present().visible_to(request.user).values_list("pk", "name")
        found = listing(request, RunTable, RunFilter, rows, {"fleet": ("Fleet", fleets), **MENUS})
        return live.page(request, "runs/list.html", {"listing": found})
    fleet = fleet_or_404(request, pk)
    found = listing(
        request, RunTable, RunFilter, rows.filter(fleet=fleet), MENUS, exclude=["fleet"]
    )
    return live.page(request, "fleets/base.html", {"fleet": fleet, "listing": found})


urlpatterns = [
    path("runs/", runs, name="runs"),
    path("fleets/<int:pk>/runs/", runs, name="fleet_runs"),
]
