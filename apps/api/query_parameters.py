"""An endpoint accepts exactly the query parameters that its OpenAPI operation declares.

An ignored parameter would turn `clusters/?ownr=x` into a list of every cluster.
"""

from collections.abc import Callable, Mapping
from functools import cache
from threading import Lock
from typing import Any

from django.http import QueryDict
from drf_spectacular.generators import SchemaGenerator
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request

from apps.planning.formats.values import shown

# drf-spectacular imports the targets of its extensions on first use, which is not thread-safe.
_SCHEMA_LOCK = Lock()


def validate_query(request: Request, action_map: Mapping[str, Any]) -> None:
    """Reject unknown and repeated parameters, and normalize booleans to `true` or `false`."""
    method = "GET" if request.method == "HEAD" else str(request.method)
    if not request.query_params or method.lower() not in action_map or not request.resolver_match:
        return
    types = get_parameter_types(request.resolver_match.func, method)
    query: QueryDict = request.query_params.copy()
    errors = {}
    for name, values in request.query_params.lists():
        if name not in types:
            if (name, values) != ("format", ["json"]):  # DRF's own way to select the renderer.
                errors[name] = _format_unknown_error(types)
        elif len(values) > 1 and types[name] != "array":
            errors[name] = f"This query parameter takes one value, but has {len(values):,}."
        elif types[name] == "boolean" and values[0]:
            try:
                query[name] = str(serializers.BooleanField().run_validation(values[0])).lower()
            except ValidationError:
                errors[name] = f"“{shown(values[0])}” is not a boolean. Give true or false."
    if errors:
        raise ValidationError(errors)
    request._request.GET = query  # type: ignore[assignment]


@cache
def get_parameter_types(view_function: Callable[..., Any], method: str) -> dict[str, str]:
    """Return the JSON type of each query parameter that `view_function` takes for `method`."""
    generator = SchemaGenerator()  # Holds the only strong reference to `view.schema`.
    with _SCHEMA_LOCK:
        view = generator.create_view(view_function, method)
        parameters = view.schema.list_query_parameters(method)
    return {parameter["name"]: parameter["schema"].get("type", "") for parameter in parameters}


def _format_unknown_error(types: Mapping[str, str]) -> str:
    if not types:
        return "Unknown query parameter. This endpoint takes none."
    return f"Unknown query parameter. The parameters are: {', '.join(types)}."
