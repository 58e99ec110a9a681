from django_filters import CharFilter, FilterSet

from apps.filters import Search


class FreezeFilter(FilterSet):  # type: ignore[misc]
    q = Search("name", "reason", "scope_name")
    scope = CharFilter(lookup_expr="iexact")
