from django_filters import BooleanFilter, CharFilter, FilterSet

from apps.filters import IdFilter, Search


class StrategyFilter(FilterSet):  # type: ignore[misc]
    q = Search("name", "fleet__name")
    name = CharFilter(lookup_expr="iexact")
    fleet = IdFilter()


class ProfileFilter(StrategyFilter):
    channel = CharFilter(lookup_expr="iexact")
    disabled = BooleanFilter()
