"""AKS clusters whose Kubernetes minor is out of support, whether or not they are in a fleet."""

from dataclasses import dataclass
from datetime import date

from django.db.models import Count, Q
from django.utils import timezone

from apps.accounts.models import User
from apps.clusters.hubs import IS_HUB
from apps.clusters.models import Cluster
from apps.clusters.support import calendar
from apps.fleets.models import Member
from apps.fleets.selectors import visible_clusters
from apps.planning.support import last_day
from apps.planning.versions import Version


@dataclass(frozen=True, slots=True)
class UnsupportedMinor:
    minor: Version
    lts: bool
    support_ended_on: date | None  # None for a minor that is older than the support calendar.
    cluster_count: int
    outside_fleet_count: int


def list_unsupported_minors(user: User) -> list[UnsupportedMinor]:
    """Return one entry for each minor and support plan, oldest minor first."""
    dates, today = calendar(), timezone.localdate()
    in_fleet = Q(pk__in=Member.objects.present().values("cluster"))
    clusters = visible_clusters(user).filter(kind=Cluster.Kind.AKS, gone_at=None)
    clusters = clusters.exclude(IS_HUB).order_by()  # Azure upgrades a fleet's hub.
    counts = clusters.values_list("minor", "lts").annotate(
        cluster_count=Count("pk"), member_count=Count("pk", filter=in_fleet)
    )
    unsupported = []
    for minor_text, lts, cluster_count, member_count in counts:
        if not (minor := Version.parse(minor_text)):
            continue
        ended_on = last_day(minor, lts=lts, calendar=dates)
        if ended_on < today if ended_on else minor < min(dates):
            unsupported.append(
                UnsupportedMinor(minor, lts, ended_on, cluster_count, cluster_count - member_count)
            )
    return sorted(unsupported, key=lambda entry: (entry.minor, entry.lts))
