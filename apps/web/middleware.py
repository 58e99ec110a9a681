from collections.abc import Callable
from typing import Any
from zoneinfo import ZoneInfo

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.cache import add_never_cache_headers

from apps.web.kit.resubmission import get_sign_in_response

Handler = Callable[[HttpRequest], HttpResponse]


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: Any, view_func: Any) -> Any:
        return get_sign_in_response(request) or super().handle_no_permission(request, view_func)


def prevent_fragment_caching(get_response: Handler) -> Handler:
    """A fragment shares its URL with a page, so Back could show it from the cache as that page."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if "HX-Request" in request.headers:
            add_never_cache_headers(response)
        return response

    return middleware


def use_viewers_time_zone(get_response: Handler) -> Handler:
    """Pages show times in the user's zone, or else the browser's. The API keeps to UTC."""

    def middleware(request: HttpRequest) -> HttpResponse:
        name = "UTC"
        if not request.path.startswith("/api/"):
            name = getattr(request.user, "time_zone", "") or request.COOKIES.get("zone", name)
        try:
            zone = ZoneInfo(name)
        except KeyError, ValueError, OSError:
            zone = ZoneInfo("UTC")
        with timezone.override(zone):
            return get_response(request)

    return middleware
