from datetime import datetime
from typing import Any

import django_tables2 as tables
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from django.utils.html import format_html

from apps.campaigns import following, rules, selectors
from apps.campaigns.filters import CampaignFilter, StandingFilter
from apps.campaigns.models import Campaign, Standing, State, Step
from apps.campaigns.waits import waiting_for
from apps.filters import alias_version_order
from apps.planning import buckets
from apps.web import campaign_actions
from apps.web import campaign_looks as looks
from apps.web.campaign_chart import burndown
from apps.web.kit import cells, live
from apps.web.kit.http import Request
from apps.web.kit.statuses import Look
from apps.web.kit.tables import Menus, Table, derived, listing
from apps.web.planner import findings_grid


class CampaignTable(Table):
    noun = "campaign"
    advice = "A campaign brings fleets to one version by a date. Choose New campaign to plan one."

    name = tables.Column()
    kubernetes_version = tables.Column(
        "Target", order_by="version_order", attrs={"td": {"class": "version"}}
    )
    state = tables.Column()
    clusters = derived("Verified", attrs={"td": {"class": "wide"}})
    p50 = tables.Column("Likely finish")
    deadline = tables.Column()

    def render_name(self, record: Campaign) -> str:
        return cells.link("campaign", record.pk, record.name)

    def render_state(self, record: Campaign) -> Look:
        return looks.campaign_look(record)

    def render_clusters(self, record: Campaign) -> str:
        counts = record.buckets.get(buckets.VERIFIED, 0), record.cluster_count
        meter = '<span class="metered">{}<small>{} of {}</small></span>'
        return format_html(meter, looks.bucket_bar(record), *counts)

    def render_p50(self, value: datetime) -> str:
        return cells.when(value)

    render_deadline = render_p50

    def value_clusters(self, record: Campaign) -> str:
        return f"{record.buckets.get(buckets.VERIFIED, 0)} of {record.cluster_count}"

    value_state = render_state


class StandingTable(Table):
    noun = "cluster"
    advice = "The campaign's fleets have no members."

    name = tables.Column("Cluster")
    fleet = tables.Column(order_by="fleet__name")
    version = derived("Version", order_by="cluster__version_order")
    bucket = tables.Column("Status")
    note = tables.Column("Why", orderable=False)
    action = derived("Action", exclude_from_export=True)

    def render_name(self, record: Standing) -> str:
        return cells.link("cluster", record.cluster_id, record.name)

    def render_version(self, record: Standing) -> str:
        return cells.version(record.cluster.kubernetes_version)

    def render_bucket(self, value: str) -> Look:
        return looks.LOOKS[value]

    def render_action(self, record: Standing) -> str:
        if record.bucket in {buckets.VERIFIED, buckets.RUNNING, buckets.EXCLUDED}:
            return ""
        url = reverse("exclude_from_campaign", args=[record.campaign_id, record.cluster_id])
        return format_html("<a {}>Exclude</a>", cells.opens(url))

    def value_version(self, record: Standing) -> str:
        return record.cluster.kubernetes_version

    value_bucket = render_bucket


def campaigns(request: Request) -> HttpResponse:
    rows = alias_version_order(selectors.campaigns_for(request.user))
    menus = {"state": ("State", State.choices)}
    found = listing(request, CampaignTable, CampaignFilter, rows, menus)
    return live.page(request, "campaigns/list.html", {"listing": found})


def progress(request: Request, pk: int) -> HttpResponse:
    context = _frame(request, pk)
    campaign = context["campaign"]
    steps = selectors.light_steps().filter(campaign=campaign)
    later = selectors.catch_ups([step.run for step in steps if step.run])
    context["lanes"] = [
        [(step, later[step.run] if step.run else []) for step in lane]
        for lane in selectors.lanes(steps)
    ]
    return live.page(request, "campaigns/progress.html", {**context, "chart": burndown(campaign)})


def readiness(request: Request, pk: int) -> HttpResponse:
    frame = _frame(request, pk)
    campaign = frame["campaign"]

    def context() -> dict[str, Any]:
        ahead = selectors.unfinished_steps(campaign).filter(run=None, operation=None).defer(None)
        grids = [(step, findings_grid(step.readiness, step.waived_causes)) for step in ahead]
        return {**frame, "grids": grids, "unplanned": selectors.list_unplanned_blockers(campaign)}

    # The findings are heavy, and change only with these.
    memo = repr(("campaign", pk, request.user.pk, campaign.revision, campaign.forecast_at))
    return live.shared_page(request, "campaigns/readiness.html", context, memo=memo)


def clusters(request: Request, pk: int) -> HttpResponse:
    context = _frame(request, pk)
    campaign = context["campaign"]
    menus: Menus = {
        "bucket": ("Status", [(each, looks.LOOKS[each].word) for each in buckets.BUCKETS]),
        "fleet": ("Fleet", campaign.parts.values_list("fleet", "fleet__name")),
    }
    rows, hidden = (
        selectors.standings_of(campaign),
        [] if rules.EXCLUDE in context["can"] else ["action"],
    )
    context["listing"] = listing(
        request, StandingTable, StandingFilter, rows, menus, exclude=hidden
    )
    return live.page(request, "campaigns/clusters.html", context)


def _frame(request: Request, pk: int) -> dict[str, Any]:
    campaign = get_object_or_404(selectors.campaigns_for(request.user), pk=pk)
    operator = rules.may_change(request.user, campaign) and not settings.READ_ONLY
    held = selectors.unfinished_steps(campaign).filter(state=Step.State.HELD)
    return {
        "campaign": campaign,
        "can": {each for each in rules.ALLOWED if operator and not rules.why_not(each, campaign)},
        "awaited": waiting_for(campaign, request.user),
        "held": [(step, following.was_taken_up(step)) for step in held],
    }


urlpatterns = [
    path("campaigns/", campaigns, name="campaigns"),
    path("campaigns/<int:pk>/", progress, name="campaign"),
    path("campaigns/<int:pk>/readiness/", readiness, name="campaign_readiness"),
    path("campaigns/<int:pk>/clusters/", clusters, name="campaign_clusters"),
    *campaign_actions.urlpatterns,
]
