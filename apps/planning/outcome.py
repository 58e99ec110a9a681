"""Whether a run brought every cluster to its target, judged on the clusters themselves."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from apps.planning.estate import Cluster, Pool
from apps.planning.progress import (
    COMPLETED,
    CONSISTENT,
    CONTROL_PLANE_ONLY,
    CUSTOM,
    ENDED,
    FULL,
    NODE_IMAGE_ONLY,
    SKIPPED,
    MemberProgress,
    Progress,
    Upgrade,
)
from apps.planning.reached import list_covered_pools, list_gaps
from apps.planning.versions import NodeImage

VERIFIED, INCOMPLETE, UNVERIFIED = "verified", "incomplete", "unverified"


@dataclass(frozen=True, slots=True)
class Reading:
    """A cluster as read back. The images, by pool name, serve runs that list none."""

    cluster: Cluster
    at: datetime
    images_before: Mapping[str, NodeImage] = field(default_factory=dict)
    latest_images: Mapping[str, NodeImage] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Verdict:
    member: str
    result: str | None  # None while the run may still reach the member.
    facts: tuple[str, ...]  # What Azure says, then what we found.


@dataclass(frozen=True, slots=True)
class Outcome:
    result: str | None  # None until the run ends.
    verdicts: tuple[Verdict, ...]

    @property
    def leftovers(self) -> list[str]:
        return [verdict.member for verdict in self.verdicts if verdict.result == INCOMPLETE]


def judge(
    upgrade: Upgrade,
    progress: Progress,
    readings: Mapping[str, Reading],
    *,
    intended: Collection[str],
    excluded: Collection[str] = (),
    ended_at: datetime | None = None,
) -> Outcome:
    """`readings` are by cluster key. `ended_at` is when we saw the end, if Azure omits it."""
    ended = progress.status.state in ENDED
    members = {member.name: member for member in progress.members}
    times = [progress.status.started_at, *(each.status.completed_at for each in members.values())]
    run_end = progress.status.completed_at or ended_at or max(filter(None, times), default=None)
    verdicts = []
    for name in sorted(set(intended) - set(excluded)):
        if not (member := members.get(name)):
            verdicts.append(Verdict(name, INCOMPLETE, ("The run does not include it.",)))
        elif ended or member.status.state in ENDED:
            since = member.status.completed_at or (run_end if ended else progress.status.started_at)
            verdicts.append(_verdict(upgrade, member, readings.get(member.cluster_key), since))
        else:
            verdicts.append(Verdict(name, None, (_reported(member),)))
    # With everyone excluded, nothing has been seen at the target.
    result = UNVERIFIED if excluded and not verdicts else _worst({each.result for each in verdicts})
    return Outcome(result if ended else None, tuple(verdicts))


def _verdict(
    upgrade: Upgrade, member: MemberProgress, reading: Reading | None, since: datetime | None
) -> Verdict:
    if not reading or (since and reading.at < since):
        fact = "The cluster has not been read since."
        return Verdict(member.name, UNVERIFIED, (_reported(member), fact))
    gaps = list(_gaps(upgrade, member, reading))
    facts = [fact for _, fact in gaps] or _describe_result(upgrade, reading.cluster)
    return Verdict(member.name, _worst({result for result, _ in gaps}), (_reported(member), *facts))


def _gaps(upgrade: Upgrade, member: MemberProgress, reading: Reading) -> Iterator[tuple[str, str]]:
    cluster = reading.cluster
    if upgrade.type not in (FULL, CONTROL_PLANE_ONLY, NODE_IMAGE_ONLY):
        yield UNVERIFIED, f"fleetweb cannot check an upgrade of type {upgrade.type}."
        return
    gaps = list_gaps(cluster, upgrade.type, upgrade.version)
    # A pool says more than the cluster's state, which only follows from it.
    for gap in sorted(gaps, key=lambda gap: (not gap.needs_upgrade, not gap.pool)):
        yield INCOMPLETE if gap.needs_upgrade else UNVERIFIED, gap.message
    if upgrade.type == NODE_IMAGE_ONLY and cluster.auto_provisioning and not cluster.pools:
        yield from _list_unlisted_node_gaps(member, cluster)
    for pool in list_covered_pools(cluster, upgrade.type):
        if not keeps_snapshot(pool, upgrade) and (
            image_gap := _image_gap(upgrade, member, reading, pool)
        ):
            yield image_gap


def _list_unlisted_node_gaps(member: MemberProgress, cluster: Cluster) -> list[tuple[str, str]]:
    """Judge the node images of a cluster that lists no pools on the only evidence: two states."""
    state = member.status.state
    if state != COMPLETED and not (state == SKIPPED and "already" in member.message.lower()):
        return [(INCOMPLETE, "Azure lists no node pools, and the run did not upgrade the cluster.")]
    gaps = list_gaps(cluster, CONTROL_PLANE_ONLY, cluster.version)
    return [(INCOMPLETE if gap.needs_upgrade else UNVERIFIED, gap.message) for gap in gaps]


def _image_gap(
    upgrade: Upgrade, member: MemberProgress, reading: Reading, pool: Pool
) -> tuple[str, str] | None:
    image, images_only = pool.image, upgrade.type == NODE_IMAGE_ONLY
    if not image:
        return (UNVERIFIED, f"Pool {pool.name} reports no node image.") if images_only else None
    behind = f"Pool {pool.name} is still on {image}"
    if wanted := listed_image(pool, upgrade):
        return (INCOMPLETE, f"{behind}, not {wanted}.") if image.release < wanted.release else None
    if not images_only or upgrade.image_selection == CUSTOM:
        return None  # A custom list leaves other families alone.

    latest, before = reading.latest_images.get(pool.name), reading.images_before.get(pool.name)
    latest = latest if _same_family(latest, image) else None
    if latest and image.release >= latest.release:
        return None
    if upgrade.image_selection == CONSISTENT and upgrade.images:
        return INCOMPLETE, f"{behind}: the run had no consistent image for it."
    state, message, end = member.status.state, member.message.lower(), member.status.completed_at
    moved = before and (before.family != image.family or image.release > before.release)
    if moved and state == COMPLETED:
        return None
    # An image that came out after the member ended was never this run's target.
    if latest and not (end and latest.published and latest.published > end.date()):
        return INCOMPLETE, f"{behind}, not {latest}."
    if "already" in message and (state == SKIPPED or f'"{pool.name}"' in message):
        return None
    if state != COMPLETED and not moved:
        return INCOMPLETE, f"Pool {pool.name} is on {image}, and the run did not upgrade it."
    return UNVERIFIED, f"Pool {pool.name} is on {image}; nothing shows that this was the latest."


def _reported(member: MemberProgress) -> str:
    detail = (member.status.error_message or member.message).strip().rstrip(".")
    return f"Azure reports {member.status.state}{f': {detail}' if detail else ''}."


def _describe_result(upgrade: Upgrade, cluster: Cluster) -> list[str]:
    """Return what a verified cluster runs, then why any pool counts as done without an upgrade."""
    pools = list_covered_pools(cluster, upgrade.type)
    if upgrade.type == NODE_IMAGE_ONLY:
        summary = " ".join(f"Pool {pool.name} runs {pool.image}." for pool in pools)
    else:
        pool_versions = "".join(f", pool {pool.name} {pool.version}" for pool in pools)
        summary = f"The control plane runs {cluster.version}{pool_versions}."
    facts = [summary] if summary else []
    if upgrade.type == CONTROL_PLANE_ONLY:
        return facts
    if not cluster.pools:
        facts.append("AKS manages the nodes of this cluster, and lists no node pools to check.")
    for pool in cluster.pools:
        if pool.is_machines:
            facts.append(f"Pool {pool.name} is in Machines mode, which AKS does not upgrade.")
        elif pool not in pools:
            facts.append(f"Pool {pool.name} is a FlexNodes pool, which has no node image.")
        elif keeps_snapshot(pool, upgrade):
            facts.append(f"Pool {pool.name} keeps the image of its snapshot in this run.")
    return facts


def _worst(results: Collection[str | None]) -> str:
    return next((each for each in (INCOMPLETE, UNVERIFIED) if each in results), VERIFIED)


def keeps_snapshot(pool: Pool, upgrade: Upgrade) -> bool:
    """Return whether `pool` has a snapshot whose image `upgrade` leaves in place."""
    replaces_image = upgrade.image_selection == CONSISTENT or listed_image(pool, upgrade)
    return bool(pool.snapshot_id) and not replaces_image


def listed_image(pool: Pool, upgrade: Upgrade) -> NodeImage | None:
    return next((image for image in upgrade.images if _same_family(image, pool.image)), None)


def _same_family(one: NodeImage | None, other: NodeImage | None) -> bool:
    return bool(one and other and one.family == other.family)
