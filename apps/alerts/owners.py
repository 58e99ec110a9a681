"""Whose clusters an event is about, by their `owner` tag."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from apps.clusters.models import Cluster
from apps.fleets.models import Member
from apps.planning.ids import FLEETS, ResourceId
from apps.planning.progress import MemberProgress


def of_clusters(clusters: QuerySet[Cluster]) -> set[str]:
    """Azure compares the names of tags without regard to case."""
    tags = clusters.order_by().values_list("document__tags", flat=True)
    pairs = (pair for each in tags for pair in (each or {}).items())
    return {str(value).strip() for name, value in pairs if name.lower() == "owner" and value}


def of_members(members: Iterable[MemberProgress]) -> set[str]:
    return of_clusters(Cluster.objects.filter(key__in={each.cluster_key for each in members}))


def at(key: str) -> set[str]:
    """For a subscription, a cluster, or anything in a fleet."""
    if ResourceId(key).type == FLEETS.lower():
        key = "/".join(key.split("/")[:9])
    members = Member.objects.present().filter(key__startswith=f"{key}/")
    there = Q(key=key) | Q(key__startswith=f"{key}/") | Q(pk__in=members.values("cluster"))
    return of_clusters(Cluster.objects.present().filter(there))
