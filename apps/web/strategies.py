from datetime import timedelta

import django_tables2 as tables
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from django.utils import timezone

from apps.accounts.models import Role
from apps.fleets.selectors import roster
from apps.operations import services as operations
from apps.planning.differences import differences
from apps.planning.placement import place
from apps.planning.strategy import parse_stages
from apps.strategies import services
from apps.strategies.filters import StrategyFilter
from apps.strategies.models import Strategy
from apps.web.fleets import fleet_or_404
from apps.web.kit import cells, live
from apps.web.kit.dialogs import dialog
from apps.web.kit.http import Request
from apps.web.kit.statuses import Look, look
from apps.web.kit.tables import Table, derived, listing

# The list stops offering a failed draft after this long. Its strategy's page goes on doing so.
RECENT = timedelta(days=7)


class StrategyTable(Table):
    noun = "strategy"
    advice = "With no strategy, a run upgrades every member, one at a time."

    name = tables.Column()
    stages = derived("Stages")
    changed = derived("Changed")

    def render_name(self, record: Strategy) -> str:
        return cells.link("strategy", record.pk, record.name)

    def render_stages(self, record: Strategy) -> str:
        return " → ".join(stage.name for stage in parse_stages(record.stages))

    def render_changed(self, record: Strategy) -> str | Look:
        if not record.in_azure:
            return look("Creating")
        return cells.ago(record.modified_at) if record.modified_at else "—"

    def value_changed(self, record: Strategy) -> object:
        return record.modified_at if record.in_azure else look("Creating")

    value_stages = render_stages


def strategy_or_404(request: Request, pk: int) -> Strategy:
    return get_object_or_404(Strategy.objects.visible_to(request.user), pk=pk)


def strategies(request: Request, pk: int) -> HttpResponse:
    fleet = fleet_or_404(request, pk)
    found = listing(request, StrategyTable, StrategyFilter, fleet.strategies.present())
    failed = services.unsaved_drafts(fleet).filter(finished_at__gt=timezone.now() - RECENT)
    rows = fleet.strategies.in_bulk([each.key for each in failed], field_name="key")
    drafts = [(each, rows[each.key]) for each in failed]
    context = {"fleet": fleet, "listing": found, "drafts": drafts}
    return live.page(request, "strategies/list.html", context)


def strategy(request: Request, pk: int) -> HttpResponse:
    row = strategy_or_404(request, pk)
    failed = services.unsaved_drafts(row.fleet).filter(key=row.key).first()
    context = {
        "strategy": row,
        "placement": place(parse_stages(row.stages), roster(row.fleet)),
        "pending": operations.pending().filter(key=row.key).defer("payload"),
        "failed": failed,
        "theirs": failed and row.in_azure and differences(failed.payload["base"], row.stages),
    }
    return live.page(request, "strategies/detail.html", context)


def delete(request: Request, pk: int) -> HttpResponse:
    row = strategy_or_404(request, pk)
    request.user.require(Role.OPERATOR, row.key)
    return dialog(
        request,
        title=f"Delete {row.name}?",
        button="Delete strategy",
        text="Runs that were created from it keep their own copy. No cluster changes.",
        act=lambda values: services.delete_strategy(row, actor=request.user),
        back=reverse("strategy", args=[pk]),
        danger=True,
        refusal=services.why_not_delete(row),
    )


urlpatterns = [
    path("fleets/<int:pk>/strategies/", strategies, name="fleet_strategies"),
    path("fleets/strategies/<int:pk>/", strategy, name="strategy"),
    path("fleets/strategies/<int:pk>/delete/", delete, name="delete_strategy"),
]
