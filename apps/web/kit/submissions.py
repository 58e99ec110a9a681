"""Executes each form submission once, and gives a duplicate the first one's response.

`{% csrf_token %}` renders a random submission key into every POST form. A duplicate has the same
key, URL and values: a double click, a reload, or Back followed by the same button.
"""

import hashlib
import json
import secrets
import time
from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HttpResponseClientRedirect

from apps.accounts.submissions import Submission, SubmissionInProgressError

KEY_FIELD, CSRF_FIELD = "submission_key", "csrfmiddlewaretoken"
# Long enough for a double click. After it, a reload no longer shows the secret.
SECRET_REPLAY_SECONDS = 30
SECRET_ALREADY_SHOWN = (
    "That form was already submitted, so nothing was changed. "
    "The secret that it showed still works, and cannot be shown again."
)
IN_PROGRESS = (
    "This form was already submitted and is still being processed, so it was not executed again. "
    "Check the result under Activity."
)
OTHER_USER = (
    "This form was opened by another user than the one who is signed in now. Nothing was changed. "
    "Sign in as that user in another tab and submit it again, or reload the page."
)


class SecretResponse(HttpResponse):
    """A successful response that shows a secret. A late duplicate goes to `return_url`."""

    def __init__(self, content: bytes, return_url: str) -> None:
        super().__init__(content)
        self.return_url = return_url
        add_never_cache_headers(self)


def render_secret(
    request: HttpRequest, template: str, context: dict[str, Any], *, return_url: str
) -> SecretResponse:
    return SecretResponse(render(request, template, context).content, return_url)


def generate_submission_key(request: HttpRequest | None) -> str:
    user = getattr(request, "user", None)
    return f"{getattr(user, 'pk', None) or ''}.{secrets.token_urlsafe(24)}"


class SubmissionMiddleware:
    """Must follow the CSRF and sign-in checks, and precede the middleware that stores messages."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if submission := getattr(request, "claimed_submission", None):
            if _has_taken_effect(response):
                submission.store_result(_serialize_response(response))
            else:
                submission.release_claim()
        return response

    def process_view(self, request: Any, view: Any, *_: Any) -> HttpResponse | None:
        # Views that need no sign-in are exempt: a replayed response cannot start a session.
        if request.method != "POST" or not getattr(view, "login_required", True):
            return None
        if not (key := request.POST.get(KEY_FIELD)):
            return None
        if key.partition(".")[0] != str(request.user.pk):
            return _render_conflict(request, OTHER_USER)
        submission = Submission(_compute_fingerprint(request))
        try:
            result = submission.claim_or_get_result()
        except SubmissionInProgressError:
            return _render_conflict(request, IN_PROGRESS)
        if result:
            return _replay_response(request, result)
        request.claimed_submission = submission
        return None


def _compute_fingerprint(request: HttpRequest) -> str:
    values = sorted(item for item in request.POST.lists() if item[0] not in {CSRF_FIELD, KEY_FIELD})
    file_digests = []
    for name in sorted(request.FILES):
        for upload in request.FILES.getlist(name):
            file_digests.append((name, hashlib.sha256(upload.read()).hexdigest()))
            upload.seek(0)
    return json.dumps([request.POST[KEY_FIELD], request.get_full_path(), values, file_digests])


def _has_taken_effect(response: HttpResponse) -> bool:
    """A preview, a form with errors and an error page have none, and may be requested again."""
    return (
        response.status_code in {204, 302, 303}
        or "HX-Redirect" in response
        or isinstance(response, SecretResponse)
    )


def _serialize_response(response: HttpResponse) -> dict[str, Any]:
    return {
        "status": response.status_code,
        "headers": dict(response.items()),
        # A browser drops the first response of a double click, including its messages cookie.
        "cookies": [cookie.OutputString() for cookie in response.cookies.values()],
        "body": response.text,
        "return_url": getattr(response, "return_url", ""),
        "stored_at": time.time(),
    }


def _replay_response(request: Any, result: dict[str, Any]) -> HttpResponse:
    if (url := result["return_url"]) and time.time() - result["stored_at"] > SECRET_REPLAY_SECONDS:
        messages.info(request, SECRET_ALREADY_SHOWN)
        return HttpResponseClientRedirect(url) if request.htmx else redirect(url)
    response = HttpResponse(result["body"], status=result["status"], headers=result["headers"])
    for cookie in result["cookies"]:
        response.cookies.load(cookie)
    return response


def _render_conflict(request: HttpRequest, text: str) -> HttpResponse:
    return render(request, "not_submitted.html", {"text": text}, status=409)
