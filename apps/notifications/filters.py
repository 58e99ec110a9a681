from django_filters import ChoiceFilter, FilterSet

from apps.filters import IdFilter, Search
from apps.notifications.models import Delivery, Kind


class DeliveryFilter(FilterSet):  # type: ignore[misc]
    q = Search("event__title", "event__body", "destination__name", "error")
    state = ChoiceFilter(choices=Delivery.State.choices)
    kind = ChoiceFilter(field_name="event__kind", choices=Kind.choices)
    destination = IdFilter()
