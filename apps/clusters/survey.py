"""The estate at a glance: what runs where, and for how long Azure supports it."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from apps.clusters import support
from apps.clusters.models import Cluster
from apps.planning.support import last_day
from apps.planning.versions import Version


@dataclass(frozen=True, slots=True)
class Term:
    """With no last day, we know no dates."""

    last_day: date | None = None
    days_left: int | None = None


class Terms:
    """How long clusters are supported, from one read of the calendar."""

    def __init__(self) -> None:
        self.calendar, self.today = support.calendar(), timezone.now().date()

    def of(self, cluster: Cluster) -> Term:
        return self.on(cluster.kind, cluster.minor, cluster.lts)

    def on(self, kind: str, minor: str, lts: bool) -> Term:
        # The calendar is AKS's. Nexus has its own, which we do not ship.
        version = Version.parse(minor) if kind == Cluster.Kind.AKS else None
        last = last_day(version, lts=lts, calendar=self.calendar) if version else None
        return Term(last, (last - self.today).days) if last else Term()


@dataclass(frozen=True, slots=True)
class Cohort:
    kind: str
    minor: str  # Empty when we cannot read the clusters.
    lts: bool
    clusters: int
    term: Term
    # Those whose last upgrade is not known to have succeeded.
    unconfirmed_count: int = 0


@dataclass(slots=True)
class FleetVersions:
    fleet: int | None  # None for the clusters in no fleet.
    name: str | None
    versions: Counter[str] = field(default_factory=Counter)
    trailing: int = 0
    first_to_end: Term = field(default_factory=Term)
    undated: int = 0
    unconfirmed_count: int = 0


@dataclass(frozen=True, slots=True)
class Survey:
    minors: list[str]
    cohorts: list[Cohort]
    fleets: list[FleetVersions]


def once_each(clusters: QuerySet[Any]) -> QuerySet[Any]:
    """Those in Azure, less each Nexus cluster that an Arc member among them stands for."""
    present = clusters.filter(gone_at=None)
    return present.exclude(pk__in=present.exclude(nexus_cluster=None).values("nexus_cluster"))


def survey(clusters: QuerySet[Any]) -> Survey:
    """`clusters` carry `fleet_id` and `fleet_name`."""
    terms, fleets = Terms(), dict[int | None, FleetVersions]()
    cohorts, unconfirmed = Counter[tuple[str, str, bool]](), Counter[tuple[str, str, bool]]()
    kinds, pools = (Coalesce(f"nexus_cluster__{it}", it) for it in ("kind", "trailing_pools"))
    rows = once_each(clusters).order_by()
    columns = ("fleet_id", "fleet_name", kinds, "minor", "lts", pools, "version_confirmed")
    alike = Counter(rows.values_list(*columns))
    for (pk, name, kind, minor, lts, trailing, is_confirmed), count in alike.items():
        cohorts[kind, minor, lts] += count
        fleet, term = fleets.setdefault(pk, FleetVersions(pk, name)), terms.on(kind, minor, lts)
        fleet.versions[minor] += count
        fleet.trailing += count if trailing else 0
        if is_confirmed is False:
            unconfirmed[kind, minor, lts] += count
            fleet.unconfirmed_count += count
        fleet.undated += 0 if term.last_day else count
        fleet.first_to_end = min(fleet.first_to_end, term, key=_urgency)
    return Survey(
        minors=sorted({minor for _, minor, _ in cohorts}, key=_age),
        cohorts=sorted(
            (
                Cohort(*key, count, terms.on(*key), unconfirmed[key])
                for key, count in cohorts.items()
            ),
            key=lambda cohort: (_urgency(cohort.term), cohort.kind, _age(cohort.minor)),
        ),
        fleets=sorted(fleets.values(), key=lambda each: (each.fleet is None, each.name)),
    )


def _urgency(term: Term) -> date:
    return term.last_day or date.max


def _age(minor: str) -> tuple[bool, Version | None]:
    return not minor, Version.parse(minor)
