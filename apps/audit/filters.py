from django_filters import CharFilter, DateFilter, FilterSet, IsoDateTimeFilter

from apps.filters import Search


class EntryFilter(FilterSet):  # type: ignore[misc]
    q = Search("actor", "action", "subject", "reason", "request_id")
    actor = CharFilter(lookup_expr="iexact")
    action = CharFilter(lookup_expr="startswith")
    via = CharFilter()
    request_id = CharFilter()
    resource_id = CharFilter("key", "istartswith")
    since = IsoDateTimeFilter("at", "gte")
    until = IsoDateTimeFilter("at", "lt")
    first_day = DateFilter("at", "date__gte")
    last_day = DateFilter("at", "date__lte")
