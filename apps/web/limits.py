"""Refusing a request that is too large, too frequent or unreadable, before any work on it."""

import hashlib
import time
from typing import Any

from django.conf import settings
from django.core.cache import cache
from django.core.exceptions import TooManyFieldsSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from rest_framework.authentication import get_authorization_header
from rest_framework.throttling import BaseThrottle

from apps.planning.formats.values import UNSTORABLE
from apps.web.middleware import Handler


def enforce(get_response: Handler) -> Handler:
    def respond(request: HttpRequest) -> HttpResponse:
        return _unstorable(request) or get_response(request)

    def middleware(request: HttpRequest) -> HttpResponse:
        if refusal := _too_large(request):
            return refusal
        if token := _get_bearer_token(request):
            return _limit_token_rate(request, token, respond)
        return _check_rate(request, _count_request(_get_client_key(request))) or respond(request)

    return middleware


def _too_large(request: HttpRequest) -> HttpResponse | None:
    length, limit = request.headers.get("Content-Length"), settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if not length and "Transfer-Encoding" in request.headers:
        # Django would take such a body for an empty one, and act on that.
        return _refusal(request, 411, "length_required", "Send the body with a Content-Length.")
    if length and length.isdecimal() and int(length) > limit:
        text = f"The request is larger than the limit of {limit // 1_000_000} MB."
        return _refusal(request, 413, "too_large", text)
    return None


def _limit_token_rate(request: HttpRequest, token: str, respond: Handler) -> HttpResponse:
    """A token gets its own counter once it has authenticated. The rest share their address's.

    That shared limit applies after authentication, so it never rejects a valid token.
    """
    token_key = f"token:{token}"
    if request_count := _increment_counter(token_key):
        return _check_rate(request, request_count) or respond(request)
    response = respond(request)
    if getattr(request, "auth", None):  # DRF sets it.
        _count_request(token_key)
    elif response.status_code < 500:
        request_count = _count_request(f"invalid token:{_get_client_address(request)}")
        return _check_rate(request, request_count) or response
    return response


def _count_request(client_key: str) -> int:
    """Return the number of requests by `client_key` in this minute, including this one."""
    if request_count := _increment_counter(client_key):
        return request_count
    return 1 if cache.add(_get_counter_key(client_key), 1, 60) else _increment_counter(client_key)


def _increment_counter(client_key: str) -> int:
    """Return the new count, or 0 if `client_key` has no counter in this minute."""
    try:
        return cache.incr(_get_counter_key(client_key))
    except ValueError:
        return 0


def _get_counter_key(client_key: str) -> str:
    return f"requests:{hashlib.sha256(client_key.encode()).hexdigest()}:{int(time.time()) // 60}"


def _check_rate(request: HttpRequest, request_count: int) -> HttpResponse | None:
    if request_count <= settings.REQUESTS_PER_MINUTE:
        return None
    second = int(time.time()) % 60
    text = (
        f"That is more than the limit of {settings.REQUESTS_PER_MINUTE:,} requests a minute, so "
        f"nothing was done. Try again in {60 - second} s."
    )
    response = _refusal(request, 429, "throttled", text)
    response["Retry-After"] = 60 - second
    return response


def _unstorable(request: HttpRequest) -> HttpResponse | None:
    """PostgreSQL cannot even look for a NUL. The API checks its bodies as it reads them."""
    try:
        forms = [request.GET] if request.path.startswith("/api/") else [request.GET, request.POST]
    except TooManyFieldsSent:
        limit = settings.DATA_UPLOAD_MAX_NUMBER_FIELDS
        message = f"The request has more than the limit of {limit:,} fields."
        return _refusal(request, 400, "too_many_fields", message)
    texts = (text for form in forms for name, values in form.lists() for text in (name, *values))
    if any(map(UNSTORABLE.search, (request.path, *texts))):
        return _refusal(request, 400, "invalid", "Text cannot hold a NUL character.")
    return None


def _get_bearer_token(request: Any) -> str:
    """Parse the header as knox does, so that every spelling of one token shares its counter."""
    match get_authorization_header(request).split():
        case [scheme, token] if scheme.lower() == b"bearer" and request.path.startswith("/api/"):
            return token.decode("latin-1")
    return ""


def _get_client_key(request: HttpRequest) -> str:
    """A browser session or an address, so that a runaway script locks nobody else out."""
    if request.user.is_authenticated:
        return f"session:{request.session.session_key}"
    return f"address:{_get_client_address(request)}"


def _get_client_address(request: Any) -> str:
    return str(BaseThrottle().get_ident(request))


def _refusal(request: HttpRequest, status: int, code: str, text: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        problem = {"code": code, "detail": text, "attr": None}
        return JsonResponse({"type": "client_error", "errors": [problem]}, status=status)
    return HttpResponse(render_to_string("limit.html", {"text": text}), status=status)
