from django.db.models import Q, QuerySet
from django_filters import BooleanFilter, ChoiceFilter, FilterSet

from apps.accounts.models import Kind, Role, RoleMapping, User
from apps.filters import IdFilter, Search

KINDS: dict[str, Q] = {
    Kind.LOCAL: Q(is_service=False, identity=""),
    Kind.SSO: ~Q(identity=""),
    Kind.SERVICE: Q(is_service=True),
}


class UserFilter(FilterSet):  # type: ignore[misc]
    q = Search("username")
    kind = ChoiceFilter(choices=Kind.choices, method="of_kind")
    role = ChoiceFilter("grants__role", choices=Role.choices, distinct=True)
    is_active = BooleanFilter()

    def of_kind(self, rows: QuerySet[User], name: str, value: str) -> QuerySet[User]:
        return rows.filter(KINDS[value])


class MappingFilter(FilterSet):  # type: ignore[misc]
    q = Search("value", "scope")
    claim = ChoiceFilter(choices=RoleMapping.Claim.choices)
    role = ChoiceFilter(choices=Role.choices)


class TokenFilter(FilterSet):  # type: ignore[misc]
    q = Search("name", "user__username")
    user = IdFilter()
