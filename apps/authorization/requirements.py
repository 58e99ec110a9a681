"""Which policies must approve an operation, and which of their health checks must pass."""

from collections import defaultdict
from dataclasses import dataclass

from apps.approvals import protection
from apps.approvals.models import Policy
from apps.approvals.standing import NO_BLOCKER, VERIFIED, check_names
from apps.operations.effects import AffectedCluster, AffectedClusters, Effect
from apps.planning import wording

DESCRIPTIONS = {
    Effect.START: "No gate under the policy is sure to stand before {names}.",
    Effect.REMOVE_GATE: "It could remove a gate that stands before {names}.",
    Effect.SHORTEN_WAIT: "It would remove or shorten a wait that stands before {names}.",
    Effect.CHANGE_WINDOW: "The window decides when {names} is upgraded.",
}
APPROVE_START_DESCRIPTION = "The policy asks for approval before every start."
NEXUS_DESCRIPTION = "A Nexus upgrade has no gates."


@dataclass(frozen=True, slots=True)
class ApprovalRequirement:
    policy: Policy
    # The protected clusters for which the policy must approve.
    clusters: list[AffectedCluster]
    check_names: list[str]


def list_requirements(affected: AffectedClusters) -> list[ApprovalRequirement]:
    if not affected.scope_key or not Policy.objects.exists():
        return []
    candidates = [cluster for cluster in affected.clusters if cluster.effect != Effect.RELEASE]
    requirements = []
    for policy, protected in protection.group_by_policy(affected.scope_key, candidates).items():
        if clusters := [cluster for cluster in protected if _needs_approval(cluster, policy)]:
            names = _list_check_names(policy, clusters, affected)
            requirements.append(ApprovalRequirement(policy, clusters, names))
    return requirements


def describe_requirements(requirements: list[ApprovalRequirement]) -> str:
    names_by_description = defaultdict(set)
    for requirement in requirements:
        for cluster in requirement.clusters:
            description = DESCRIPTIONS[cluster.effect]
            if cluster.arc_key is not None:
                description = NEXUS_DESCRIPTION
            elif cluster.effect == Effect.START and _is_gated(cluster, requirement.policy):
                description = APPROVE_START_DESCRIPTION
            names_by_description[description].add(cluster.name)
    return " ".join(
        description.format(names=wording.some(names))
        for description, names in sorted(names_by_description.items())
    )


def _needs_approval(cluster: AffectedCluster, policy: Policy) -> bool:
    if cluster.effect == Effect.START:
        return policy.approve_start or not _is_gated(cluster, policy)
    if cluster.effect == Effect.REMOVE_GATE:
        return not cluster.has_gate_ahead
    return True


def _is_gated(cluster: AffectedCluster, policy: Policy) -> bool:
    return cluster.has_gate_ahead or policy.pk in cluster.approved_policy_ids


def _list_check_names(
    policy: Policy, clusters: list[AffectedCluster], affected: AffectedClusters
) -> list[str]:
    """Checks apply now for any cluster that no later gate will check."""
    unchecked_keys = {
        cluster.key
        for cluster in clusters
        if not cluster.has_gate_ahead and cluster.effect != Effect.CHANGE_WINDOW
    }
    if not unchecked_keys:
        return []
    inapplicable = set()
    if not affected.run_id:  # The built-in checks judge a run.
        inapplicable = {VERIFIED, NO_BLOCKER}
    # Such a policy also protects the canaries, and no stage need come before those.
    elif policy.approve_start and not policy.stage and policy.needs_verified:
        is_canaries_only = unchecked_keys <= protection.list_canaries(affected.scope_key)
        inapplicable = {VERIFIED} if is_canaries_only else set()
    return [name for name in check_names(policy) if name not in inapplicable]
