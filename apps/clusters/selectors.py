from collections.abc import Iterable
from datetime import datetime
from statistics import median_low

from django.db.models import QuerySet

from apps.clusters.models import Cluster, Region
from apps.planning.catalogue import Release
from apps.planning.versions import Version
from apps.planning.windows import name_for


def next_window(keys: Iterable[str], upgrade_type: str, now: datetime) -> datetime | None:
    """When the first of these clusters' windows opens."""
    name = name_for(upgrade_type).lower()
    rows = Cluster.objects.filter(key__in=list(keys)).only("windows")
    windows = {window for row in rows if (window := (row.schedules or {}).get(name))}
    return min((span.start for each in windows if (span := each.next_opening(now))), default=None)


def offered_versions(clusters: QuerySet[Cluster]) -> list[Release]:
    """What these clusters' regions offer, newest first, down to the oldest version that runs."""
    places = set(clusters.values_list("subscription", "location"))
    catalogues = Region.catalogues([Region.key_for(*place) for place in places]).values()
    releases = {v: each for one in dict.fromkeys(catalogues) for v, each in one.releases.items()}
    oldest = min(_running(clusters), default=Version(0, 0))
    return [releases[version] for version in sorted(releases, reverse=True) if version >= oldest]


def next_step(releases: list[Release], clusters: QuerySet[Cluster]) -> Version | None:
    """The newest stable release that is at most one minor above what most of the clusters run."""
    running = _running(clusters)
    stable = [each.version for each in releases if not each.preview]
    usual = median_low(running).minor if running else 0
    return max(
        (each for each in stable if each.minor <= usual + 1), default=min(stable, default=None)
    )


def _running(clusters: QuerySet[Cluster]) -> list[Version]:
    texts = clusters.filter(kind=Cluster.Kind.AKS).values_list("kubernetes_version", flat=True)
    return list(filter(None, map(Version.parse, texts)))
