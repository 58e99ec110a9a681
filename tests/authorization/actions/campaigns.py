"""Actions on campaigns."""

from apps.campaigns.models import Campaign
from apps.clusters.models import Cluster
from tests.authorization.actions.registry import OPERATORS, action, require_condition
from tests.authorization.actions.runs import WAIVER, choose_fleet, choose_strategy

STARTED = {"scheduled", "running", "held"}


def get_campaigns(states):
    return {row.name: row for row in Campaign.objects.filter(state__in=states).order_by("pk")}


@action("campaigns", weight=10)
def draft_campaign(session, choose):
    require_condition(not get_campaigns({"draft", "paused", *STARTED}))
    fleet, user = choose_fleet(choose), choose("user", OPERATORS)
    name = session.create_name("campaign")
    response = session.send(
        user,
        "post",
        "campaigns/",
        name=name,
        fleets=[{"fleet": fleet.pk, "strategy": choose_strategy(choose, fleet)}],
        kubernetes_version=choose("version", ["1.36"] * 5 + ["1.37"]),
        deadline="2027-03-31",
    )
    if response:
        _record_plan(session, user, response)


@action("campaigns", weight=20)
def start_campaign(session, choose):
    _release_campaign(session, choose, choose("campaign", get_campaigns({"draft"})), "start")


@action("campaigns", weight=6)
def resume_campaign(session, choose):
    campaign = choose("campaign", get_campaigns({"paused", "held"}))
    _release_campaign(session, choose, campaign, "resume")


@action("campaigns", weight=2, boost_when="start is pending")
def pause_campaign(session, choose):
    _suspend_campaign(session, choose, choose("campaign", get_campaigns(STARTED)), "pause")


@action("campaigns", boost_when="start is pending")
def cancel_campaign(session, choose):
    campaign = choose("campaign", get_campaigns({*STARTED, "paused"}))
    _suspend_campaign(session, choose, campaign, "cancel")


@action("campaigns")
def replan_campaign(session, choose):
    campaign = choose("campaign", get_campaigns({*STARTED, "paused", "incomplete"}))
    fleet, user = campaign.parts.get().fleet, choose("user", OPERATORS)
    fleets = [{"fleet": fleet.pk, "strategy": choose_strategy(choose, fleet)}]
    if response := session.send(user, "post", f"campaigns/{campaign.pk}/replan/", fleets=fleets):
        _record_plan(session, user, response)
        session.record_request(user, "campaign.pause", campaign.name)


@action("campaigns")
def exclude_cluster(session, choose):
    campaign = choose("campaign", get_campaigns({*STARTED, "paused", "draft"}))
    clusters = Cluster.objects.filter(kind="aks").order_by("name").values_list("name", "pk")
    body = {"clusters": [choose("cluster", dict(clusters))]}
    session.send(choose("user", OPERATORS), "post", f"campaigns/{campaign.pk}/exclude/", **body)


def _record_plan(session, user, campaign):
    steps = campaign["steps"]
    session.record_request(
        user,
        "campaign.plan",
        campaign["name"],
        step_ids=[step["id"] for step in steps],
        nexus_step_ids=[step["id"] for step in steps if step["nexus_cluster"]],
    )


def _release_campaign(session, choose, campaign, verb):
    user = choose("user", ["olga", "omar"])
    if session.send(user, "post", f"campaigns/{campaign.pk}/{verb}/", waiver=WAIVER):
        session.record_request(
            user, f"campaign.{verb}", campaign.name, scopes=[campaign.parts.get().fleet.key]
        )


def _suspend_campaign(session, choose, campaign, verb):
    user, stop_runs = choose("user", OPERATORS), choose("stop_runs", [False, False, True])
    if session.send(user, "post", f"campaigns/{campaign.pk}/{verb}/", stop_runs=stop_runs):
        session.record_request(user, "campaign.pause", campaign.name)
