"""Checks on a cluster's state and settings."""

from collections.abc import Iterator

from apps.planning.channels import rival_channel
from apps.planning.outcome import keeps_snapshot
from apps.planning.progress import CONTROL_PLANE_ONLY, FULL
from apps.planning.readiness.findings import BLOCK, SYNC, UNKNOWN, WARN, Problem
from apps.planning.readiness.situation import Situation, Subject

BROKEN = ("Failed", "Canceled")
AT_REST = ("Succeeded", "", *BROKEN)


def unreadable(situation: Situation) -> Iterator[Problem]:
    for member in situation.remaining:
        cluster = situation.clusters.get(member.cluster_key)
        if situation.is_aks(member) and not (cluster and cluster.version):
            what = "cluster's version" if cluster else "cluster"
            message = f"The {what} could not be read, so it has not been fully checked."
            yield Problem(UNKNOWN, message, SYNC, member.name)


def stopped(situation: Situation) -> Iterator[Problem]:
    # Unless a Full run lists its images, it may have a newer one even for a current cluster.
    may_renew = situation.upgrade.type == FULL and not situation.upgrade.images
    for subject in situation.subjects if may_renew else situation.due:
        if subject.cluster.stopped:
            message = "The cluster is stopped, and one stopped cluster fails the whole run."
            read_at = situation.read_at.get(subject.cluster.key)
            yield Problem(
                BLOCK, message, "Start the cluster, or exclude it.", subject.name, read_at
            )


def busy(situation: Situation, subject: Subject) -> Problem | None:
    for part, state in _states(subject):
        if state not in AT_REST:
            message = f"Another operation is under way: {part} is {state}."
            return Problem(BLOCK, message, "Wait for it to end, or exclude the cluster.")
    return None


def failed(situation: Situation, subject: Subject) -> Problem | None:
    for part, state in _states(subject):
        if state in BROKEN:
            message = f"The last operation on {part} ended as {state}."
            if situation.upgrade.version and not subject.changes_version:
                message += f" Its nodes may not run {subject.cluster.version}, which it reports."
            return Problem(WARN, message, "Find the cause in the cluster's activity log first.")
    return None


def unsupported(situation: Situation) -> Iterator[Problem]:
    for member in situation.remaining:
        if not situation.is_aks(member):
            message = "Update runs upgrade AKS clusters only, and this is an Arc member."
            yield Problem(BLOCK, message, "Exclude it, and upgrade it by itself.", member.name)
    planes_only = situation.upgrade.type == CONTROL_PLANE_ONLY
    for subject in situation.due:
        cluster = subject.cluster
        severity = BLOCK
        if cluster.is_automatic:
            severity, (message, remedy) = WARN, _describe_automatic(planes_only=planes_only)
        elif cluster.is_control_plane_only and not planes_only:
            message = "With node auto-provisioning, Fleet can upgrade only the control plane."
            remedy = "Exclude it, and give it a ControlPlaneOnly run."
        elif planes_only and cluster.upgrade_channel.lower() != "none":
            message = (
                "AKS refuses to upgrade the control plane alone while the cluster follows "
                f"the {cluster.upgrade_channel} channel."
            )
            remedy = "Set its upgrade channel to none, or use a Full run."
        else:
            continue
        yield Problem(severity, message, remedy, subject.name, situation.read_at.get(cluster.key))


def overlapping(situation: Situation) -> Iterator[Problem]:
    for member in situation.remaining:
        if run := situation.other_runs.get(member.name):
            remedy = f"Let {run} finish, stop it, or exclude the member."
            yield Problem(BLOCK, f"The active run {run} already includes it.", remedy, member.name)


def competing(situation: Situation, subject: Subject) -> Problem | None:
    # The channels of AKS Automatic cannot be turned off, and `unsupported` reports them.
    if subject.cluster.is_automatic:
        return None
    if not (rival := rival_channel(subject.cluster, situation.upgrade.type)):
        return None
    message = f"Its own {rival} channel can upgrade it first, past every stage and gate."
    return Problem(WARN, message, "Turn that channel off, so that only Fleet upgrades it.")


def pinned(situation: Situation) -> Iterator[Problem]:
    upgrade = situation.upgrade
    # Not only due members: a snapshot can be the very reason why a member is not due.
    for subject in situation.subjects:
        pools = [pool for pool in subject.cluster.pools if pool.snapshot_id]
        kept = [pool.name for pool in pools if keeps_snapshot(pool, upgrade)]
        replaced = [pool.name for pool in pools if pool.name not in kept and pool in subject.pools]
        if replaced:
            message = f"The upgrade replaces the snapshot image of pool {', '.join(replaced)}."
            remedy = "Select the Latest images, or exclude the cluster, to keep that image."
        elif kept and (subject.due or not upgrade.version):
            message = f"Pool {', '.join(kept)} keeps its snapshot image, and gets no newer one."
            remedy = "Select Consistent images if the pool should leave its snapshot."
        else:
            continue
        read_at = situation.read_at.get(subject.cluster.key)
        yield Problem(WARN, message, remedy, subject.name, read_at)


def forced(situation: Situation, subject: Subject) -> Problem | None:
    if not situation.is_forced(subject):
        return None
    message = "Forced upgrade is on, so AKS ignores disruption budgets and removed APIs."
    return Problem(WARN, message, "Turn forced upgrade off, unless that is what you want.")


def _describe_automatic(*, planes_only: bool) -> tuple[str, str]:
    """Return the message and remedy for an AKS Automatic member, whose settings are fixed."""
    message = (
        "Fleet supports AKS Automatic only in part: its own channels cannot be turned off, "
        "so AKS can upgrade it first, past every stage and gate."
    )
    if planes_only:
        message += " AKS may also refuse to upgrade its control plane alone."
        return message, "Use a Full run, or exclude it and let its own channel upgrade it."
    return message, "Keep it in the run, or exclude it and let its own channels upgrade it."


def _states(subject: Subject) -> Iterator[tuple[str, str]]:
    yield "the cluster", subject.cluster.state
    for pool in subject.cluster.pools:
        if pool.state != "Succeeded":
            yield f"pool {pool.name}", pool.state
