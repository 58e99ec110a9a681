from django.db.models import QuerySet
from django_filters import BooleanFilter, CharFilter, FilterSet

from apps.filters import IdFilter, Search
from apps.planning.progress import MOVING
from apps.runs.models import Gate, Run
from apps.runs.selectors import open_gates


class RunFilter(FilterSet):  # type: ignore[misc]
    q = Search("name", "fleet__name", "kubernetes_version", "requested_by")
    name = CharFilter(lookup_expr="iexact")
    fleet = IdFilter()
    state = CharFilter(lookup_expr="iexact")
    outcome = CharFilter(lookup_expr="iexact")
    upgrade_type = CharFilter(lookup_expr="iexact")
    active = BooleanFilter(method="by_activity")

    def by_activity(self, rows: QuerySet[Run], name: str, value: bool) -> QuerySet[Run]:
        return rows.filter(state__in=MOVING) if value else rows.exclude(state__in=MOVING)


class GateFilter(FilterSet):  # type: ignore[misc]
    fleet = IdFilter()
    run = IdFilter()
    state = CharFilter(lookup_expr="iexact")
    open = BooleanFilter(method="by_openness", label="Can be approved now")

    def by_openness(self, rows: QuerySet[Gate], name: str, value: bool) -> QuerySet[Gate]:
        return open_gates(rows) if value else rows.exclude(pk__in=open_gates(rows))
