from django_filters import CharFilter, ChoiceFilter, FilterSet, UUIDFilter

from apps.filters import Search
from apps.operations.models import Operation


class OperationFilter(FilterSet):  # type: ignore[misc]
    q = Search("summary", "actor_name", "error")
    state = ChoiceFilter(choices=Operation.State.choices)
    kind = CharFilter()
    resource_id = CharFilter("key", "iexact")
    batch = UUIDFilter()
