"""What a run would still have to upgrade on a cluster."""

from dataclasses import replace
from datetime import date, timedelta

from apps.planning.catalogue import Catalogue
from apps.planning.estate import AKS, Cluster, Pool
from apps.planning.outcome import keeps_snapshot, listed_image
from apps.planning.progress import CONTROL_PLANE_ONLY, CUSTOM, NODE_IMAGE_ONLY, Upgrade
from apps.planning.reached import SUCCEEDED, Gap, GapKind, list_covered_pools, list_gaps
from apps.planning.versions import Version

ARC_TYPE = "/microsoft.kubernetes/connectedclusters/"
# Images come out weekly and take up to two weeks to reach every region.
SUPERSEDED_AFTER = timedelta(weeks=3)


def is_aks(cluster_key: str, cluster: Cluster | None) -> bool:
    return cluster.kind == AKS if cluster else ARC_TYPE not in cluster_key


def target_in(catalogue: Catalogue | None, upgrade: Upgrade) -> Version | None:
    """The version that the run means in a region, where `1.35` is its newest patch."""
    if upgrade.type == NODE_IMAGE_ONLY or not upgrade.version:
        return None
    release = catalogue.resolve(upgrade.version) if catalogue else None
    return release.version if release else upgrade.version


def is_due(cluster: Cluster, upgrade: Upgrade, target: Version | None, today: date) -> bool:
    if _is_ahead(cluster, target):
        return False
    gaps = list_gaps(cluster, CONTROL_PLANE_ONLY, target) if target else []
    return any(map(_requires_work, gaps)) or bool(due_pools(cluster, upgrade, target, today))


def is_due_as_reported(
    cluster: Cluster, upgrade: Upgrade, target: Version | None, today: date
) -> bool:
    """Return whether the reported versions and images alone make `cluster` due.

    If not, Fleet may skip the member: whether it retries a failed cluster is undocumented.
    """
    pools = tuple(replace(pool, state=SUCCEEDED) for pool in cluster.pools)
    return is_due(replace(cluster, state=SUCCEEDED, pools=pools), upgrade, target, today)


def due_pools(
    cluster: Cluster, upgrade: Upgrade, target: Version | None, today: date
) -> tuple[Pool, ...]:
    if _is_ahead(cluster, target):
        return ()
    gaps = list_gaps(cluster, upgrade.type, target)
    names = {gap.pool.name for gap in gaps if gap.pool and _requires_work(gap)}
    return tuple(
        pool
        for pool in list_covered_pools(cluster, upgrade.type)
        if pool.name in names or _needs_image(pool, upgrade, today)
    )


def _is_ahead(cluster: Cluster, target: Version | None) -> bool:
    return bool(target and cluster.version and cluster.version > target and not target.is_alias)


def _requires_work(gap: Gap) -> bool:
    """A component without a version is assumed to be due."""
    return gap.needs_upgrade or gap.kind is GapKind.UNKNOWN


def _needs_image(pool: Pool, upgrade: Upgrade, today: date) -> bool:
    if keeps_snapshot(pool, upgrade):
        return False
    if pool.image and (wanted := listed_image(pool, upgrade)):
        return pool.image.release < wanted.release
    if pool.image and upgrade.image_selection == CUSTOM:
        return False
    if upgrade.type == NODE_IMAGE_ONLY:
        return True
    # A Full run also renews the images of a pool that has the version already.
    published = pool.image.published if pool.image else None
    return bool(published and today - published > SUPERSEDED_AFTER)
