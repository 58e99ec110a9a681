from django.db.models import Q, QuerySet
from django_filters import CharFilter, FilterSet

from apps.filters import IdFilter, Search
from apps.fleets.models import Member


class FleetFilter(FilterSet):  # type: ignore[misc]
    q = Search("name", "location", "key")
    name = CharFilter(lookup_expr="iexact")
    location = CharFilter(lookup_expr="iexact")


class MemberFilter(FilterSet):  # type: ignore[misc]
    q = Search(
        "name", "group", "labels", "cluster__name", "cluster__location", labels_field="labels"
    )
    name = CharFilter(lookup_expr="iexact")
    fleet = IdFilter()
    cluster = IdFilter()
    group = CharFilter()
    location = CharFilter("cluster__location", "iexact")
    kubernetes_version = CharFilter(method="by_version", label="A minor or an exact version")

    def by_version(self, rows: QuerySet[Member], name: str, value: str) -> QuerySet[Member]:
        return rows.filter(Q(cluster__minor=value) | Q(cluster__kubernetes_version=value))
