"""Campaigns that may miss their deadline."""

from datetime import datetime

from django.db.models import F

from apps.alerts import owners
from apps.campaigns.models import LIVE, Campaign
from apps.clusters.models import Cluster
from apps.notifications.events import notify, unannounced
from apps.notifications.models import Kind
from apps.planning import wording


def announce(now: datetime) -> None:
    forecast = Campaign.objects.filter(state__in=LIVE, forecast_revision=F("revision"))
    for campaign in forecast.only("name", "deadline", "p50", "p90", "limit"):
        if not (risk := _risk(campaign, now)):
            continue
        dedupe = f"{campaign.pk}:{campaign.deadline}:{risk}"
        if not unannounced(Kind.DEADLINE_AT_RISK, [dedupe]):
            continue
        keys = [
            *campaign.parts.values_list("fleet__key", flat=True),
            *campaign.nexus_clusters.values_list("key", flat=True),
        ]
        body = f"The deadline is {wording.when(campaign.deadline, now)}."
        if campaign.p90:
            body += f" Nine times in ten it ends by {wording.when(campaign.p90, now)}."
        notify(
            Kind.DEADLINE_AT_RISK,
            dedupe=dedupe,
            title=f"Campaign {campaign} {risk}",
            body=f"{body} {campaign.limit}",
            path=f"/campaigns/{campaign.pk}/",
            key=next(iter(keys), ""),
            fleets=keys,
            owners=owners.of_clusters(
                Cluster.objects.filter(pk__in=campaign.standings.values("cluster"))
            ),
        )


def _risk(campaign: Campaign, now: datetime) -> str:
    if now > campaign.deadline:
        return "has missed its deadline"
    if campaign.p50 is None:
        return "has no end in sight" if campaign.limit else ""
    if campaign.p50 > campaign.deadline:
        return "will probably miss its deadline"
    return "" if campaign.meets_deadline else "may miss its deadline"
