"""What one approval request of a campaign covers, and nothing of its other fleets."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q

from apps.approvals.models import Ballot
from apps.approvals.protection import describe_nexus_upgrade
from apps.campaigns.models import Campaign, Step
from apps.clusters.models import Cluster


@dataclass(frozen=True, slots=True)
class RequestedCluster:
    name: str
    kubernetes_version: str  # The current one. Empty if it cannot be read.


@dataclass(frozen=True, slots=True)
class RequestedStep:
    step: Step
    clusters: list[RequestedCluster]


@dataclass(frozen=True, slots=True)
class CampaignRequest:
    start_at: datetime | None
    steps: list[RequestedStep]


def get_campaign_request(ballot: Ballot) -> CampaignRequest | None:
    """Return None for another kind of ballot, or a closed one, whose plan may have changed."""
    if ballot.kind != Ballot.Kind.CAMPAIGN or ballot.state != Ballot.State.OPEN:
        return None
    campaign = Campaign.objects.only("start_at").get(pk=ballot.subject)
    rows = campaign.steps.filter(Q(fleet__key=ballot.key) | Q(fleet=None))
    rows = rows.exclude(state=Step.State.DROPPED).defer("findings", "seats", "stages", "exclusions")
    steps = [
        step
        for step in rows.select_related("strategy", "nexus_cluster")
        if not step.nexus_cluster
        or describe_nexus_upgrade(step.nexus_cluster).scope_key == ballot.key
    ]
    keys = {key for step in steps for key in step.members.values()}
    versions = dict(Cluster.objects.filter(key__in=keys).values_list("key", "kubernetes_version"))

    def list_clusters(step: Step) -> list[RequestedCluster]:
        members = sorted(step.members.items())
        return [RequestedCluster(name, versions.get(key, "")) for name, key in members]

    requested_steps = [RequestedStep(step, list_clusters(step)) for step in steps]
    return CampaignRequest(campaign.start_at, requested_steps)
