"""The operations with which a campaign launches its steps."""

from django.db.models import Q, QuerySet

from apps.campaigns.models import Campaign, Step
from apps.clusters.upgrades import UPGRADE
from apps.operations import services as operations
from apps.operations.models import Operation
from apps.runs.rules import LAUNCH


def get_launching_campaign(operation: Operation) -> Campaign | None:
    """Return the campaign whose step `operation` launches, as it is stored now."""
    campaigns = Campaign.objects.defer("asides", "exclusions", "expected_line", "actual_line")
    if operation.pk and operation.kind == LAUNCH:
        return campaigns.filter(steps__run=operation.payload["run"]).first()
    if operation.pk and operation.kind == UPGRADE:
        return campaigns.filter(steps__operation=operation).first()
    return None


def list_pending_launches(campaign: Campaign) -> QuerySet[Operation]:
    steps = campaign.steps.filter(state=Step.State.RUNNING)
    run_ids = steps.exclude(run=None).values_list("run", flat=True)
    launches_run = Q(kind=LAUNCH, topic__in=[f"run:{run_id}" for run_id in run_ids])
    return operations.pending().filter(launches_run | Q(pk__in=steps.values("operation")))
