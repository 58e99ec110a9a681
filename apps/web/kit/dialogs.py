"""An action is a link to a form. htmx opens it as a dialog; on its own it is a small page."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event

from apps.web.kit.forms import errors_on
from apps.web.kit.http import Request
from apps.web.kit.versions import rebase_form


def dialog(
    request: Request,
    *,
    title: str,
    button: str,
    act: Callable[[dict[str, Any]], object],
    back: str,
    form: forms.Form | None = None,
    text: str = "",
    body: str = "",
    context: dict[str, Any] | None = None,
    danger: bool = False,
    refusal: str | None = None,
) -> HttpResponse:
    """`act` gets the form's values, and may return a URL to go to. `body` names a template."""
    form = form or forms.Form(posted(request))
    if form.is_valid():
        with errors_on(form):
            result = act(form.cleaned_data)
            return done(request, back, go_to=result if isinstance(result, str) else "")
    values = {
        "title": title,
        "button": button,
        "back": back,
        "form": form,
        "text": text,
        "body": body,
        "danger": danger,
        "rebase": rebase_form(form),
        "refusal": None if form.is_bound else refusal,
    }
    template = "components/dialog.html" if request.htmx else "dialog_page.html"
    return render(request, template, {**(context or {}), **values})


def posted(request: Request) -> Any:
    """What to bind a form to: an empty POST still counts as sent."""
    return request.POST if request.method == "POST" else None


def done(request: Request, back: str, *, go_to: str = "") -> HttpResponse:
    if not request.htmx:
        return redirect(go_to or back)
    if go_to:
        return HttpResponseClientRedirect(go_to)
    return trigger_client_event(HttpResponse(status=204), "acted")
