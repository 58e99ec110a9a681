from typing import Any

from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ComponentRegistry
from rest_framework import serializers


class Problem(serializers.Serializer[Any]):
    code = serializers.CharField()
    detail = serializers.CharField()
    attr = serializers.CharField(allow_null=True, help_text="The path of the field, if any.")


class Error(serializers.Serializer[Any]):
    type = serializers.ChoiceField(["validation_error", "client_error", "server_error"])
    errors = Problem(many=True)  # type: ignore[assignment]


class Schema(AutoSchema):
    """Adds the one error shape to every endpoint."""

    def list_query_parameters(self, method: str) -> list[dict[str, Any]]:
        """Return the OpenAPI query parameters of the view's operation for `method`."""
        self.registry, self.method, self.path, self.path_regex = ComponentRegistry(), method, "", ""
        return [parameter for parameter in self._get_parameters() if parameter["in"] == "query"]

    def _get_response_bodies(self, direction: Any = "response") -> Any:
        refusals = "400 bad input, 401 no token, 403 missing role, 404, 409 refused by a rule"
        errors = self._get_response_for_code(Error, "4XX") | {"description": refusals}  # type: ignore[no-untyped-call]
        return {**super()._get_response_bodies(direction), "4XX": errors}
