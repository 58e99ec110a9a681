import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views import defaults

from apps.upkeep.database_faults import RETRY_AFTER_SECONDS, classify_error


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        problem = {"code": "not_found", "detail": "No such path. See /api/v1/docs/.", "attr": None}
        return JsonResponse({"type": "client_error", "errors": [problem]}, status=404)
    return render(request, "404.html", status=404)


def render_server_error(request: HttpRequest) -> HttpResponse:
    """Answer 503 for a database fault in a view or a middleware, and 500 for any other error."""
    if not (fault := classify_error(sys.exception())):
        return defaults.server_error(request)
    headers = {"Retry-After": str(RETRY_AFTER_SECONDS)}
    if request.path.startswith("/api/"):
        problem = {"code": f"database_{fault.code}", "detail": fault.message, "attr": None}
        body = {"type": "server_error", "errors": [problem]}
        return JsonResponse(body, status=503, headers=headers)
    template = "components/503.html" if "HX-Request" in request.headers else "503.html"
    # Rendered without `request`, because context processors can query the database.
    return HttpResponse(render_to_string(template, {"fault": fault}), status=503, headers=headers)
