"""What one cluster's page and its API detail show beyond its columns."""

from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice

from django.db.models import QuerySet

from apps.clusters import windows
from apps.clusters.models import Cluster, Region
from apps.operations.models import Operation
from apps.planning import paths
from apps.planning.nexus import Offer
from apps.planning.window_rules import TITLES, Schedule
from apps.planning.windows import Span, Window

OPENINGS = 3


@dataclass(frozen=True, slots=True)
class Maintenance:
    """One configuration. Without `window`, the cluster does not have it."""

    name: str
    window: Window | None
    schedule: Schedule | None
    # The opening in progress, if there is one, comes first.
    openings: list[Span]
    open_until: datetime | None
    next_openings: list[Span]
    not_before: date | None
    # Blocked periods that have not passed.
    blocked: list[Span]
    version: str

    @property
    def honoured(self) -> bool:
        return self.name in TITLES

    @property
    def title(self) -> str:
        return TITLES.get(self.name, self.name)


def maintenance(cluster: Cluster, now: datetime) -> list[Maintenance] | None:
    """The two that Fleet honours, then any other. None until they have been read."""
    if cluster.kind != Cluster.Kind.AKS:
        return []
    if cluster.windows is None:
        return None
    others = sorted(cluster.windows.keys() - {name.lower() for name in TITLES})
    return [maintenance_named(cluster, name, now) for name in (*TITLES, *others)]


def maintenance_named(cluster: Cluster, name: str, now: datetime) -> Maintenance:
    window = (cluster.schedules or {}).get(name.lower())
    openings = list(islice(window.openings(now), OPENINGS + 1)) if window else []
    return Maintenance(
        name=name,
        window=window,
        schedule=Schedule.of(windows.stored(cluster, name)),
        openings=openings[:OPENINGS],
        open_until=next((span.end for span in openings if span.start <= now), None),
        next_openings=[span for span in openings if span.start > now][:OPENINGS],
        not_before=window.get_future_start_date(now) if window else None,
        blocked=[span for span in window.blocked if span.end > now] if window else [],
        version=windows.version_of(name, cluster),
    )


def available_upgrades(cluster: Cluster) -> list[Offer] | None:
    """Where the control plane can go directly, newest first. None if we cannot tell."""
    if cluster.as_nexus:
        return cluster.as_nexus.offers
    facts, region = cluster.facts, Region.objects.filter(key=cluster.region_key).first()
    if not (facts and facts.version and region):
        return None
    offered = paths.offered(facts.version, region.catalogue, lts=facts.lts)
    releases = region.catalogue.releases
    return [Offer(each, releases[each].preview) for each in sorted(offered, reverse=True)]


def window_changes(cluster: Cluster) -> QuerySet[Operation]:
    return Operation.objects.filter(topic=windows.topic_of(cluster)).defer("payload")
