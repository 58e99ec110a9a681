"""A policy that asks before every start asks once for a whole campaign, fleet by fleet."""

from collections import defaultdict

from apps.accounts.models import User
from apps.approvals import ballots, protection
from apps.approvals.models import Ballot, Policy
from apps.campaigns import history
from apps.campaigns.models import LIVE, Campaign, State, Step
from apps.operations.effects import AffectedCluster, AffectedClusters, Effect
from apps.planning import wording
from apps.planning.digests import compute_digest
from apps.planning.documents import Document

CAMPAIGN = Ballot.Kind.CAMPAIGN


def awaited(campaign: Campaign) -> list[Ballot]:
    """The ballots that must pass before it launches anything. The caller holds its lock."""
    current = list(ballots.live(CAMPAIGN, campaign.pk))
    called = []
    if campaign.state in LIVE and Policy.objects.filter(approve_start=True).exists():
        called = [_call(campaign, key, *each) for key, each in _needs(campaign).items()]
    stale = [each for each in current if each not in called and each.state == Ballot.State.OPEN]
    ballots.withdraw(stale, "The campaign no longer needs it.")
    return [each for each in called if each.state == Ballot.State.OPEN]


def _needs(campaign: Campaign) -> dict[str, tuple[set[Policy], list[Step]]]:
    found: dict[str, tuple[set[Policy], list[Step]]] = defaultdict(lambda: (set(), []))
    steps = campaign.steps.exclude(state=Step.State.DROPPED).defer("findings")
    for step in steps.select_related("fleet", "nexus_cluster"):
        affected = _describe_step(step)
        key = affected.scope_key
        protection.extend_for_resource(key)
        policies = protection.group_by_policy(key, affected.clusters)
        found[key][0].update(each for each in policies if each.approve_start)
        found[key][1].append(step)
    return {key: each for key, each in found.items() if each[0]}


def _describe_step(step: Step) -> AffectedClusters:
    if step.nexus_cluster:
        return protection.describe_nexus_upgrade(step.nexus_cluster)
    assert step.fleet
    clusters = [AffectedCluster(key, name, Effect.START) for name, key in step.members.items()]
    return AffectedClusters(step.fleet.key, lambda: clusters)


def _serialize_step(step: Step) -> Document:
    return {
        "id": step.pk,
        "upgrade_type": step.upgrade_type,
        "kubernetes_version": step.kubernetes_version,
        "stages": step.stages,
        "clusters": step.members,
        "member_assignments": {name: step.seats.get(name) for name in step.members},
    }


def _call(campaign: Campaign, key: str, policies: set[Policy], steps: list[Step]) -> Ballot:
    digest = compute_digest(
        {
            "steps": [_serialize_step(step) for step in steps],
            "policies": sorted(policy.pk for policy in policies),
        }
    )
    # An approval lasts as long as its plan does, since a campaign outlives any vote.
    ballot = ballots.live(CAMPAIGN, campaign.pk).filter(key=key).first()
    if ballot and ballot.state == Ballot.State.APPROVED:
        if ballot.digest == digest:
            return ballot
        ballots.withdraw([ballot], "The plan changed after it was approved.")
    return ballots.call(
        CAMPAIGN,
        campaign.pk,
        key=key,
        policies=policies,
        digest=digest,
        requesters=campaign.requesters,
        summary=f"Start campaign {campaign.name} on {key.rpartition('/')[2]}",
        why=f"{'; then '.join(map(_describe, steps))}.",
        topic=campaign.topic,
    )


def _describe(step: Step) -> str:
    how = f"by strategy {step.strategy}" if step.strategy else "with no gate"
    return f"{step.upgrade} on {wording.count(len(step.members), 'member')}, {how}"


def _locked(ballot: Ballot) -> Campaign:
    return Campaign.objects.select_for_update(no_key=True).get(pk=ballot.subject)


def _refuse(ballot: Ballot, actor: User, comment: str) -> None:
    campaign = _locked(ballot)
    campaign.state = State.PAUSED
    campaign.touch()
    history.record(campaign, "rejected", actor=actor, reason=comment)


def list_approved_policy_ids(campaign: Campaign, scope_key: str) -> set[int]:
    """Return the policies that approved the steps of `campaign` on one fleet or cluster.

    A change of plan withdraws the approval only of a policy that has `approve_start`, so the
    approval of a policy that no longer has it may be for other steps.
    """
    approved = ballots.live(CAMPAIGN, campaign.pk).filter(
        key=scope_key, state=Ballot.State.APPROVED
    )
    policy_ids = {row["id"] for ballot in approved for row in ballot.record}
    policies = Policy.objects.filter(pk__in=policy_ids, approve_start=True)
    return set(policies.values_list("pk", flat=True))


BALLOT_HANDLER = ballots.Owner(
    revisit=lambda ballot: awaited(_locked(ballot)),
    release=lambda ballot, actor, comment: _locked(ballot).touch(),
    refuse=_refuse,
)
