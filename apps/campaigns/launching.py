"""The only place where a campaign changes Azure. The caller holds the campaign's row lock."""

import re

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from apps.accounts.models import User
from apps.approvals.protection import describe_nexus_upgrade
from apps.campaigns import plans, rules
from apps.campaigns.holds import REPLAN, Hold, Wait, require_reads
from apps.campaigns.models import Campaign, Step
from apps.clusters.models import Cluster
from apps.clusters.upgrades import upgrade_nexus
from apps.evidence import probes
from apps.freezes.selectors import why_frozen
from apps.planning.campaign_steps import nexus_hop
from apps.planning.errors import Invalid, Refused
from apps.planning.reached import has_reached
from apps.planning.readiness import unwaived
from apps.runs import clearance
from apps.runs.outlook import Outlook
from apps.runs.services import create_run
from apps.runs.start_check import WAIT_FOR_EVIDENCE


def launch(campaign: Campaign, step: Step) -> None:
    if why_frozen(_list_freeze_keys(step)):
        raise Wait
    if not step.released_at:
        step.released_at = timezone.now()
        step.save(update_fields=["released_at"])
    actor = campaign.started_by
    if not (actor and rules.may_launch(actor, campaign)):
        raise Hold(
            f"{actor or 'The person'} started this campaign, but no longer has the operator role.",
            "Give the role back, or have another operator resume, which takes the campaign over.",
        )
    if step.fleet_id:
        require_reads(set(step.members.values()), step.released_at)
        _require_readiness_data(step)
    try:
        with transaction.atomic():
            if step.nexus_cluster:
                _upgrade_nexus(campaign, step, step.nexus_cluster, actor)
            else:
                _create_run(campaign, step, actor)
            step.state = Step.State.RUNNING if step.launched else Step.State.VERIFIED
            step.findings, step.severities, step.blockers = [], [], []
            step.save()
    except (Refused, Invalid, PermissionDenied) as refusal:
        raise Hold(str(refusal), "Put that right or re-plan. Then resume.") from None


def _list_freeze_keys(step: Step) -> set[str]:
    """A freeze of a fleet covers a Nexus cluster through the Arc resource that is its member."""
    keys = set(step.members.values())
    if step.fleet:
        keys.add(step.fleet.key)
    elif step.nexus_cluster:
        affected = describe_nexus_upgrade(step.nexus_cluster)
        keys |= {affected.scope_key, *filter(None, (c.arc_key for c in affected.clusters))}
    return keys


def _require_readiness_data(step: Step) -> None:
    """The run inherits a waiver only for a blocker that is found now, which needs current data."""
    if not step.waived:
        return
    try:
        needs = Outlook.of_draft(plans.draft_of(step)).needs
    except Refused:  # `_create_run` holds the step for this.
        return
    probes.want(needs)
    if probes.is_fetching_outdated_data(needs, timeout=WAIT_FOR_EVIDENCE):
        raise Wait


def _create_run(campaign: Campaign, step: Step, actor: User) -> None:
    try:
        draft = plans.draft_of(step)
    except Refused as change:
        raise Hold(str(change), REPLAN) from None
    outlook = Outlook.of_draft(draft)
    canary_blockers = plans.list_canary_blockers(campaign, step, draft, outlook.survey.clusters)
    for blocker in unwaived(canary_blockers, step.waived_causes):
        raise Hold(blocker.message, f"{blocker.remedy} Then resume.")
    blockers = outlook.blockers
    if standing := unwaived(blockers, step.waived_causes):
        raise Hold(
            str(clearance.Blocked(standing, "The step is blocked.")),
            "Or fix the cause. Then resume.",
            {each.member for each in standing if each.member},
        )
    stem = re.sub(r"[^a-z0-9]+", "-", campaign.name.lower())[:24].strip("-") or "campaign"
    fleet_keys = {member.cluster_key for member in draft.placement.members}
    step.exclusions = {key: note for key, note in campaign.exclusions.items() if key in fleet_keys}
    step.run = create_run(
        draft,
        actor=actor,
        name=f"{stem}-step-{step.pk}",
        start=True,
        confirmed=clearance.confirmation(draft.plan, blockers),
        waiver=step.waiver,
    )
    step.run.campaign_authors = sorted(campaign.requesters)
    step.run.save(update_fields=["campaign_authors"])


def _upgrade_nexus(campaign: Campaign, step: Step, cluster: Cluster, actor: User) -> None:
    if cluster.facts and has_reached(cluster.facts, step.version):
        return
    if not (hop := cluster.as_nexus and nexus_hop(cluster.as_nexus, step.version)):
        raise Hold(
            f"Azure does not offer {cluster.name} a generally available {step.version}.",
            "Wait until it does, or exclude the cluster. Then resume.",
            step.members,
        )
    step.operation = upgrade_nexus(cluster, hop, actor=actor, reason=f"Campaign {campaign.name}")
