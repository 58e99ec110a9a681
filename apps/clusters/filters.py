from django.db.models import F, Q, QuerySet
from django_filters import BooleanFilter, CharFilter, ChoiceFilter, FilterSet

from apps.clusters.models import Cluster
from apps.filters import IdFilter, Search
from apps.planning.window_rules import TITLES


class ClusterFilter(FilterSet):  # type: ignore[misc]
    q = Search(
        *("name", "location", "kubernetes_version"),
        labels_field="memberships__labels",
        # The `fleet_id` annotation is set only if the user can see the membership.
        labels_scope=Q(memberships__fleet=F("fleet_id"), memberships__gone_at=None),
    )
    name = CharFilter(lookup_expr="iexact")
    kind = ChoiceFilter(choices=Cluster.Kind.choices)
    location = CharFilter(lookup_expr="iexact")
    subscription = CharFilter(lookup_expr="iexact")
    state = CharFilter(lookup_expr="iexact")
    kubernetes_version = CharFilter(method="by_version", label="A minor or an exact version")
    lts = BooleanFilter()
    has_window = ChoiceFilter(method="by_window", choices=list(TITLES.items()))
    lacks_window = ChoiceFilter(method="by_window", choices=list(TITLES.items()))
    version_known = BooleanFilter(method="by_version_known")
    version_confirmed = BooleanFilter(label="Is known to run the versions that it reports")
    fleet = IdFilter(method="by_fleet")
    in_fleet = BooleanFilter(method="by_membership")
    trailing = BooleanFilter(
        method="by_trailing", label="Has a pool that has not reached the control plane's version"
    )

    def by_version(self, rows: QuerySet[Cluster], name: str, value: str) -> QuerySet[Cluster]:
        return rows.filter(Q(minor=value) | Q(kubernetes_version=value))

    def by_fleet(self, rows: QuerySet[Cluster], name: str, value: int) -> QuerySet[Cluster]:
        return rows.filter(fleet_id=value)  # type: ignore[misc]

    def by_membership(self, rows: QuerySet[Cluster], name: str, value: bool) -> QuerySet[Cluster]:
        return rows.filter(fleet_id__isnull=not value)  # type: ignore[misc]

    def by_trailing(self, rows: QuerySet[Cluster], name: str, value: bool) -> QuerySet[Cluster]:
        return rows.filter(trailing_pools__gt=0) if value else rows.filter(trailing_pools=0)

    def by_version_known(
        self, rows: QuerySet[Cluster], name: str, value: bool
    ) -> QuerySet[Cluster]:
        return rows.exclude(minor="") if value else rows.filter(minor="")

    def by_window(self, rows: QuerySet[Cluster], name: str, value: str) -> QuerySet[Cluster]:
        """A cluster whose windows are unread neither has nor lacks one."""
        has = Q(windows__has_key=value.lower())
        return rows.filter(has if name == "has_window" else ~has, windows__isnull=False)
