"""Pages that update in place.

A template marks fragments with `{% live %}`. The browser polls the page's own URL with the
version that it shows, and gets 204 or only the fragments that changed.
"""

import hashlib
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from threading import Lock
from typing import Any, cast

from django.core.cache import caches
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django_htmx.http import reselect, reswap, retarget

from apps.jobs.clock import is_in_future
from apps.web.kit import export

HEADER = "X-Live"
KEEP_SECONDS = 120

_rendering = Lock()


@dataclass
class Fragments:
    """Each is one element whose first attribute is its ID."""

    html: list[str]

    def __str__(self) -> str:
        layout = "".join(fragment.partition('" ')[0].partition('">')[0] for fragment in self.html)
        return f"{_digest(layout)}.{_digest(''.join(self.html))}"


def page(
    request: HttpRequest, template: str, context: dict[str, Any], *, memo: str = ""
) -> HttpResponse:
    if request.GET.get("format") == "csv" and "listing" in context:
        return export.as_csv(context["listing"])
    fragments = Fragments([])
    html = render_to_string(template, {**context, "fragments": fragments}, request)
    version = str(fragments)
    caches["pages"].set(version, fragments.html, KEEP_SECONDS)
    if memo:
        caches["pages"].set(_digest(memo), version, KEEP_SECONDS)
    if (shown := request.headers.get(HEADER)) is None:
        # Back must request the page again, because a cached copy shows an outdated state.
        return HttpResponse(html, headers={"Cache-Control": "no-store"})
    whole = HttpResponse(html, headers={HEADER: version})
    return _changes(shown, version) or reswap(
        reselect(retarget(whole, "#page"), "#page"), "outerHTML"
    )


def shared_page(
    request: HttpRequest, template: str, context: Callable[[], dict[str, Any]], *, memo: str
) -> HttpResponse:
    """Viewers who pass the same `memo` see the same page, so one poll renders it for them all."""
    if response := _recall(request, memo):
        return response
    with _rendering if HEADER in request.headers else nullcontext():
        return _recall(request, memo) or page(request, template, context(), memo=memo)


def briefly[T](name: str, look_up: Callable[[], T], seconds: float = 0.5) -> T:
    """Lets a crowd of viewers share one look at the database."""
    cache, key = caches["pages"], _digest(name)
    stored_at, value = cache.get(key, (None, None))
    # The cache expires entries by the system clock, so it keeps them after a step back.
    if stored_at is None or is_in_future(stored_at):
        value = look_up()
        cache.set(key, (timezone.now(), value), seconds)
    return cast(T, value)


def _recall(request: HttpRequest, memo: str) -> HttpResponse | None:
    shown, version = request.headers.get(HEADER), caches["pages"].get(_digest(memo))
    return _changes(shown, version) if shown and version else None


def _changes(shown: str, version: str) -> HttpResponse | None:
    """None if fragments will not do, because the page has a new layout."""
    if shown == version:
        return HttpResponse(status=204)
    if shown.partition(".")[0] != version.partition(".")[0]:
        return None
    changed = briefly(f"{shown} to {version}", lambda: _changed(shown, version), seconds=4)
    return None if changed is None else HttpResponse(changed, headers={HEADER: version})


def _changed(shown: str, version: str) -> str | None:
    if (fragments := caches["pages"].get(version)) is None:
        return None
    old = set(caches["pages"].get(shown[:40], ()))
    return "".join(_out_of_band(html) for html in fragments if html not in old)


def _out_of_band(html: str) -> str:
    return html.replace(' id="', ' hx-swap-oob="true" id="', 1)


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
