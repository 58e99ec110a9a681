import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Count, Min, OuterRef, Q, QuerySet, Subquery

from apps.accounts.models import Role, User
from apps.clusters.hubs import IS_HUB
from apps.clusters.models import Cluster
from apps.fleets.models import Fleet, Member
from apps.mirror.models import Resource, Subscription
from apps.planning import estate


@dataclass(frozen=True, slots=True)
class VersionShare:
    minor: str  # Empty when we cannot read the clusters.
    clusters: int


def fleets_for(user: User) -> QuerySet[Fleet]:
    count = Count("members", filter=Q(members__gone_at=None))
    fleets = Fleet.objects.visible_to(user).annotate(member_count=count)
    return fleets.order_by(*Fleet._meta.ordering or ())


def subscriptions_to_build_in(user: User) -> QuerySet[Subscription]:
    return Subscription.objects.present().filter(user.reach(role=Role.OPERATOR)).order_by("name")


def members_for(user: User) -> QuerySet[Member]:
    rows = Member.objects.visible_to(user).select_related("fleet", "cluster")
    return rows.defer("fleet__document", "cluster__document", "cluster__windows")


def visible_clusters(user: User) -> QuerySet[Cluster]:
    """Those in the user's subscriptions, and the members of the user's fleets."""
    if "" in user.scopes():
        return Cluster.objects.all()
    through_fleet = Member.objects.present().visible_to(user).values("cluster")
    return Cluster.objects.filter(user.reach() | Q(pk__in=through_fleet))


def clusters_for(user: User) -> QuerySet[Cluster]:
    membership = Member.objects.present().visible_to(user).filter(cluster=OuterRef("pk")).order_by()
    return visible_clusters(user).annotate(
        fleet_id=Subquery(membership.values("fleet")[:1]),
        fleet_name=Subquery(membership.values("fleet__name")[:1]),
    )


def operable_clusters(user: User) -> QuerySet[Cluster]:
    """The AKS clusters that the user has the role to join to a fleet."""
    rows = clusters_for(user).filter(user.reach(role=Role.OPERATOR), kind=Cluster.Kind.AKS)
    return rows.filter(gone_at=None).exclude(IS_HUB).defer("document", "windows")


def in_no_fleet(clusters: QuerySet[Cluster]) -> QuerySet[Cluster]:
    return clusters.exclude(pk__in=Member.objects.present().values("cluster"))


def digest_of(rows: Iterable[Resource], *more: str) -> str:
    """Stands for exactly these rows, in the versions that someone was shown."""
    versions = (f"{row.pk}:{row.etag if isinstance(row, Member) else ''}" for row in rows)
    return hashlib.blake2b(" ".join(sorted([*versions, *more])).encode(), digest_size=8).hexdigest()


def clusters_of(fleet: Fleet) -> QuerySet[Cluster]:
    return Cluster.objects.filter(pk__in=fleet.members.present().values("cluster"))


def roster(fleet: Fleet) -> list[estate.Member]:
    """The members that Azure would put in a new run."""
    return rosters([fleet])[fleet.pk]


def rosters(fleets: Iterable[Fleet]) -> dict[int, list[estate.Member]]:
    rows, found = Member.objects.present().filter(fleet__in=fleets), defaultdict(list)
    columns = "fleet", "name", "cluster__key", "group", "labels"
    for fleet, *member in rows.exclude(changed_at=None).values_list(*columns):
        found[fleet].append(estate.Member(*member))
    return found


def versions_of(clusters: QuerySet[Cluster]) -> list[VersionShare]:
    rows = clusters.values("minor").annotate(count=Count("pk"), order=Min("version_order"))
    return [VersionShare(row["minor"], row["count"]) for row in rows.order_by("-order")]


def versions_by_fleet(fleets: QuerySet[Fleet]) -> dict[int, list[VersionShare]]:
    members = Member.objects.present().filter(fleet__in=fleets.values("pk"))
    rows = members.values_list("fleet", "cluster__minor").annotate(
        count=Count("pk"), order=Min("cluster__version_order")
    )
    shares = defaultdict(list)
    for fleet, minor, count, _ in rows.order_by("-order"):
        shares[fleet].append(VersionShare(minor, count))
    return shares
