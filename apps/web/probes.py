"""What monitoring sees of this process: its probes, its metrics and its log of requests."""

import logging
import time

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path, resolve
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from apps.upkeep import heartbeats, metrics
from apps.upkeep.database_faults import DOWN, classify_error, get_write_fault
from apps.web.middleware import Handler

logger = logging.getLogger(__name__)

PROBES = {"/healthz", "/readyz", "/metrics"}


def answer_first(get_response: Handler) -> Handler:
    """Probes come over plain http to a container's own address, which pages would refuse."""

    def middleware(request: HttpRequest) -> HttpResponse:
        view: Handler = resolve(request.path).func if request.path in PROBES else get_response
        return view(request)

    return middleware


def log_requests(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        began = time.monotonic()
        response = get_response(request)
        routine = request.method == "GET" and response.status_code < 400
        logger.log(
            logging.DEBUG if routine else logging.INFO,
            "%s %r answered %s in %.0f ms",
            *(request.method, request.path, response.status_code),
            1000 * (time.monotonic() - began),
        )
        return response

    return middleware


@login_not_required
def readyz(request: HttpRequest) -> HttpResponse:
    """Only the database decides. Without workers, pages must stay up to say so."""
    try:
        trouble = heartbeats.trouble()
        fault = get_write_fault()
    except DatabaseError as error:
        trouble, fault = "", classify_error(error) or DOWN
    if fault:
        body = {"status": "unavailable", "database": fault.code, "detail": fault.message}
        return JsonResponse(body, status=503)
    return JsonResponse({"status": "ok", "database": "ok", "workers": "down" if trouble else "ok"})


@login_not_required
def prometheus(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return JsonResponse({"detail": "Set FLEETWEB_METRICS_TOKEN to turn this on."}, status=404)
    given = request.headers.get("Authorization", "")
    if not constant_time_compare(given, f"Bearer {settings.METRICS_TOKEN}"):
        refusal = {"detail": "Send FLEETWEB_METRICS_TOKEN as a bearer token."}
        return JsonResponse(refusal, status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(metrics.exposition(), content_type=CONTENT_TYPE_PLAIN_0_0_4)


def workers(request: HttpRequest) -> dict[str, object]:
    """For templates. The query runs only where one uses it."""
    return {"worker_trouble": heartbeats.trouble, "get_write_fault": get_write_fault}


urlpatterns = [path("readyz", readyz), path("metrics", prometheus)]
