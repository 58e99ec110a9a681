from typing import Any

from rest_framework.exceptions import ValidationError
from rest_framework.filters import OrderingFilter
from rest_framework.request import Request

from apps.planning.formats.values import shown


class StrictOrderingFilter(OrderingFilter):
    """Rejects an unknown `ordering` field, which DRF ignores."""

    def remove_invalid_fields(
        self, queryset: Any, fields: Any, view: Any, request: Request
    ) -> list[str]:
        valid_terms = super().remove_invalid_fields(queryset, fields, view, request)
        if unknown := [term for term in fields if term not in valid_terms]:
            message = (
                f"Cannot order by “{shown(unknown[0])}”. The fields are: "
                f"{', '.join(view.ordering_fields)}. A leading “-” reverses the order."
            )
            raise ValidationError({self.ordering_param: message})
        return list(dict.fromkeys(valid_terms))
