"""Keeps a campaign from giving later stages a version that the first stage has not verified."""

from collections.abc import Collection, Mapping

from apps.planning import wording
from apps.planning.campaign_steps import after
from apps.planning.catalogue import Catalogue
from apps.planning.estate import AKS, Cluster
from apps.planning.paths import Chain, Region, Step, offered, region_of
from apps.planning.placement import Placement
from apps.planning.progress import FULL, Upgrade
from apps.planning.reached import has_reached, list_gaps
from apps.planning.readiness import BLOCK, Finding

NO_CANARY = "no_canary"


def list_canary_blockers(
    upgrade: Upgrade,
    placement: Placement,
    clusters: Mapping[str, Cluster],
    *,
    step_keys: Collection[str],
    dropped_keys: Collection[str],
) -> list[Finding]:
    """Return one blocker if `upgrade` would reach later stages without a canary, else none.

    `step_keys` are the clusters that the step upgrades. `dropped_keys` are those that the
    campaign does not upgrade at all, because they are excluded or have no upgrade path.
    """
    stage_name, canaries = _get_first_stage(placement, clusters)
    if not canaries:
        return []
    for key in canaries.values():
        if key in step_keys or _is_verified(clusters.get(key), upgrade, key in dropped_keys):
            return []
    message = (
        f"No cluster of stage {stage_name} ({wording.some(canaries)}) is in this step or "
        f"is verified on {upgrade.version}, so the later stages would take it with no canary."
    )
    remedy = (
        "Re-plan with a first-stage cluster included, or waive this blocker with a reason to go "
        "on without a canary."
    )
    return [Finding(NO_CANARY, BLOCK, message, remedy)]


def add_unverified_canaries(
    chain: Chain,
    placement: Placement,
    clusters: Mapping[str, Cluster],
    catalogues: Mapping[Region, Catalogue],
) -> list[Step]:
    """Return the steps of `chain`, each with the first-stage members that must repeat it.

    After a failed upgrade, a control plane already has the new minor. Its shortest path omits
    that minor, although the cluster has not verified it for the later stages.
    """
    canaries = {
        name: clusters[key]
        for name, key in _get_first_stage(placement, clusters)[1].items()
        if name in chain.paths and not chain.paths[name].obstacle
    }
    steps = []
    for step in chain.steps:
        members = set(step.members)
        for name, cluster in canaries.items():
            if not _is_verified(cluster, step.upgrade, is_dropped=False) and _can_repeat(
                cluster, step.upgrade, catalogues.get(region_of(cluster))
            ):
                members.add(name)
            if name in members:
                canaries[name] = after(cluster, step.upgrade)
        steps.append(Step(step.upgrade, tuple(sorted(members))))
    return steps


def _get_first_stage(
    placement: Placement, clusters: Mapping[str, Cluster]
) -> tuple[str, dict[str, str]]:
    """Return the name of the first stage with AKS members, and their cluster keys by name."""
    for stage in placement.stages:
        if cluster_keys := {
            member.name: member.cluster_key
            for member in stage.members
            if member.cluster_key not in clusters or clusters[member.cluster_key].kind == AKS
        }:
            return stage.stage.name, cluster_keys
    return "", {}


def _can_repeat(cluster: Cluster, upgrade: Upgrade, catalogue: Catalogue | None) -> bool:
    """Return whether the control plane is on the minor of `upgrade`, and AKS accepts `upgrade`."""
    current, target = cluster.version, upgrade.version
    if not (current and target and catalogue) or current.line != target.line:
        return False
    if cluster.is_control_plane_only and upgrade.type == FULL:
        return False
    return current == target or target in offered(current, catalogue, lts=cluster.lts)


def _is_verified(cluster: Cluster | None, upgrade: Upgrade, is_dropped: bool) -> bool:
    """Return whether `cluster` is healthy and needs nothing from `upgrade`.

    A cluster that skips the step only because it is already on that minor also counts.
    """
    if not (cluster and upgrade.version):
        return False
    if has_reached(cluster, upgrade.version) or not list_gaps(
        cluster, upgrade.type, upgrade.version
    ):
        return True
    return not is_dropped and has_reached(cluster, upgrade.version.line)
