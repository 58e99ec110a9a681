"""Which clusters each policy protects.

A policy protects clusters, not names: once a cluster has been in its stage, no renaming,
regrouping or choice of strategy takes it out. Only an admin does.
"""

from collections.abc import Collection, Sequence

from apps.approvals.models import Policy, Protection
from apps.clusters.models import Cluster
from apps.fleets.models import Fleet, Member
from apps.fleets.selectors import roster
from apps.operations.effects import AffectedCluster, AffectedClusters, Effect
from apps.planning import estate
from apps.planning.documents import dig
from apps.planning.exposure import behind_a_gate
from apps.planning.ids import within
from apps.planning.placement import place, progress_of
from apps.planning.progress import Progress
from apps.planning.strategy import parse_stages

# A top-level resource ID splits into this many parts at its slashes.
RESOURCE_KEY_PARTS = 9


def policies_on(key: str) -> list[Policy]:
    return [policy for policy in Policy.objects.all() if within(key, policy.scope)]


def extend(fleet: Fleet, policies: Collection[Policy] | None = None) -> None:
    """Protect whatever the fleet's strategies put under each policy now."""
    if not (policies := policies_on(fleet.key) if policies is None else policies):
        return
    members = roster(fleet)
    everyone = {member.cluster_key for member in members}
    layouts = _list_layouts(fleet, members)
    for policy in policies:
        if policy.stage:
            keys = {key for layout in layouts for key in in_stage(layout, policy.stage)}
        else:
            keys = everyone if policy.approve_start else everyone - _canaries(layouts)
        known = policy.protections.filter(cluster_key__in=keys).values_list(
            "cluster_key", flat=True
        )
        new = [Protection(policy=policy, cluster_key=key) for key in sorted(keys - set(known))]
        Protection.objects.bulk_create(new, ignore_conflicts=True)


def extend_for_resource(key: str) -> None:
    """Call `extend` for the fleet that `key` is or belongs to, if there is one."""
    if policies := policies_on(key):
        for fleet in Fleet.objects.filter(key="/".join(key.split("/")[:RESOURCE_KEY_PARTS])):
            extend(fleet, policies)


def group_by_policy(
    scope_key: str, clusters: Collection[AffectedCluster]
) -> dict[Policy, list[AffectedCluster]]:
    """Return those of `clusters` that each policy protects, whichever fleet it was made for."""
    keys = {key for cluster in clusters for key in cluster.keys}
    rows = Protection.objects.filter(cluster_key__in=keys)
    protections = set(rows.values_list("policy", "cluster_key"))

    def is_protected(cluster: AffectedCluster, policy: Policy) -> bool:
        if any((policy.pk, key) in protections for key in cluster.keys):
            return True
        if cluster.arc_key is not None:
            return policy.approve_start and within(cluster.key, policy.scope)
        # A run's own stages may have the policy's stage name, and a new member has no stage yet.
        is_in_stage = cluster.stage is None or "" != cluster.stage == policy.stage
        return is_in_stage and within(scope_key, policy.scope)

    return {
        policy: protected
        for policy in Policy.objects.prefetch_related("checks")
        if (protected := [cluster for cluster in clusters if is_protected(cluster, policy)])
    }


def describe_nexus_upgrade(cluster: Cluster) -> AffectedClusters:
    arc_key = dig(cluster.properties, "connectedClusterId", default="").lower()
    started = AffectedCluster(cluster.key, cluster.name, Effect.START, arc_key=arc_key)
    return AffectedClusters(
        get_fleet_key(arc_key) or cluster.key, lambda: [started], is_trigger=True
    )


def get_fleet_key(cluster_key: str) -> str | None:
    members = Member.objects.present().filter(cluster__key=cluster_key)
    return members.values_list("fleet__key", flat=True).first()


def list_canaries(fleet_key: str) -> set[str]:
    fleet = Fleet.objects.get(key=fleet_key)
    return _canaries(_list_layouts(fleet, roster(fleet)))


def _list_layouts(fleet: Fleet, members: Sequence[estate.Member]) -> list[Progress]:
    strategies = [strategy for strategy in fleet.strategies.present() if strategy.in_azure]
    return [progress_of(place(parse_stages(strategy.stages), members)) for strategy in strategies]


def in_stage(progress: Progress, name: str) -> set[str]:
    return {each.cluster_key for stage, _, each in progress.walk() if stage.name == name}


def _canaries(layouts: list[Progress]) -> set[str]:
    """The clusters that go before the first approval gate, and that no strategy puts behind one."""
    early, late = set(), set()
    for layout in layouts:
        if gated := behind_a_gate(layout):
            early |= {member.cluster_key for member in layout.members} - gated
            late |= gated
    return early - late
