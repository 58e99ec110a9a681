"""Keeps the values of a POST that was rejected because the sign-in or the CSRF token expired."""

from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HttpResponseClientRedirect

from apps.web.kit.submissions import CSRF_FIELD, KEY_FIELD

# Lets `app.js` stay on a page that holds input, instead of following the redirect.
SIGN_IN_HEADER = "X-Sign-In-Required"


def get_sign_in_response(request: Any) -> HttpResponse | None:
    """Return the response to an anonymous request, or None if a plain redirect loses nothing."""
    if request.htmx:
        return _redirect_htmx_to_sign_in(request)
    return _render_resubmission(request) if _is_resubmittable(request) else None


def handle_csrf_failure(request: Any, reason: str = "") -> HttpResponse:
    """The `CSRF_FAILURE_VIEW`. Signing in rotates the token, which invalidates open forms."""
    if request.htmx and not request.user.is_authenticated:
        return _redirect_htmx_to_sign_in(request)
    if not request.htmx and _is_resubmittable(request):
        return _render_resubmission(request)
    return render(request, "403_csrf.html", status=403)


def _redirect_htmx_to_sign_in(request: Any) -> HttpResponse:
    """A plain redirect would make htmx swap the sign-in page into the page that is open."""
    target = redirect_to_login(request.htmx.current_url_abs_path or "/")
    return HttpResponseClientRedirect(target.url, headers={SIGN_IN_HEADER: "true"})


def _is_resubmittable(request: HttpRequest) -> bool:
    """Values from another origin must never be offered with a valid CSRF token."""
    own_origins = {f"{request.scheme}://{request.get_host()}", *settings.CSRF_TRUSTED_ORIGINS}
    return (
        request.method == "POST"
        and request.headers.get("Origin") in own_origins
        # These forms hold account passwords, which are not written into a page.
        and not request.path.startswith(("/accounts/", "/setup/"))
    )


def _render_resubmission(request: HttpRequest) -> HttpResponse:
    fields = [
        (name, value)
        for name, values in request.POST.lists()
        for value in values
        if name not in {CSRF_FIELD, KEY_FIELD}
    ]
    context = {"fields": fields, KEY_FIELD: request.POST.get(KEY_FIELD, "")}
    response = render(request, "resubmit.html", context, status=403)
    add_never_cache_headers(response)
    return response
