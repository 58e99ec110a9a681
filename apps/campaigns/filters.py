from django_filters import CharFilter, ChoiceFilter, FilterSet

from apps.campaigns.models import State
from apps.filters import IdFilter, Search
from apps.planning.buckets import BUCKETS


class CampaignFilter(FilterSet):  # type: ignore[misc]
    q = Search("name", "kubernetes_version", "created_by")
    name = CharFilter(lookup_expr="iexact")
    state = ChoiceFilter(choices=State.choices)
    fleet = IdFilter("parts__fleet")


class StandingFilter(FilterSet):  # type: ignore[misc]
    q = Search("name", "fleet__name", "note")
    bucket = ChoiceFilter(choices=[(each, each) for each in BUCKETS])
    fleet = IdFilter()
