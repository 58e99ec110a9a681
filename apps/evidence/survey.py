"""What we know of some clusters, in the form that the planning rules take."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from apps.clusters.models import Cluster, Region
from apps.mirror import readings
from apps.mirror.memory import ParseCache, parse_rows
from apps.mirror.models import Reading
from apps.planning import estate, paths
from apps.planning.catalogue import Catalogue

# Parsing a thousand documents is most of a preview's time.
cluster_cache = ParseCache[estate.Cluster](max_size=30_000)


@dataclass(frozen=True, slots=True)
class Survey:
    clusters: dict[str, estate.Cluster]
    catalogues: dict[paths.Region, Catalogue]
    # When each cluster, by key, and each catalogue, by region, was read.
    read_at: dict[str | paths.Region, datetime]
    listings: list[Reading]

    def read_since(self, moment: datetime) -> bool:
        return all(each.read_at and each.read_at >= moment for each in self.listings)

    def ask_for_reads_since(self, moment: datetime) -> None:
        """One new cluster listing for each subscription that has had none since then."""
        older = [each.key for each in self.listings if not each.read_at or each.read_at < moment]
        if older:
            readings.request(readings.Kind.CLUSTERS, older)

    def freshen(self, older_than: timedelta) -> None:
        self.ask_for_reads_since(timezone.now() - older_than)


def survey(keys: Collection[str]) -> Survey:
    # The times come first, so that no fact is older than its time says.
    listed = {each.key: each for each in Reading.objects.filter(kind=readings.Kind.CLUSTERS)}
    versions_read = readings.read_times(readings.Kind.VERSIONS)
    clusters = facts_of(keys)
    regions = {
        Region.key_for(*region): region for region in map(paths.region_of, clusters.values())
    }
    read_at: dict[str | paths.Region, datetime] = {
        region: at for key, region in regions.items() if (at := versions_read.get(key))
    }
    listings = {}
    for key in clusters:
        if listing := listed.get(readings.subscription_key(key)):
            listings[listing.key] = listing
            if listing.read_at:
                read_at[key] = listing.read_at
    catalogues = {regions[key]: each for key, each in Region.catalogues(regions).items()}
    return Survey(clusters, catalogues, read_at, list(listings.values()))


def facts_of(keys: Collection[str]) -> dict[str, estate.Cluster]:
    """By key. Those that we cannot read are left out."""
    rows = Cluster.objects.present().filter(key__in=keys).exclude(changed_at=None)
    return parse_rows(rows, lambda row: row.facts, cluster_cache)
