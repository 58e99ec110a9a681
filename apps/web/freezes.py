from datetime import datetime
from itertools import islice

import django_tables2 as tables
from django import forms
from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.utils import timezone

from apps.accounts.models import Role
from apps.freezes import services
from apps.freezes.filters import FreezeFilter
from apps.freezes.models import Freeze
from apps.freezes.selectors import freezes_for
from apps.incidents.selectors import holds_for, incidents_for, state_of
from apps.web import incidents
from apps.web.freezes_form import FreezeForm
from apps.web.kit import cells, live, statuses
from apps.web.kit.dialogs import dialog, posted
from apps.web.kit.forms import Prose, errors_on
from apps.web.kit.http import Request
from apps.web.kit.statuses import Look
from apps.web.kit.tables import PAGE_SIZE, Table, derived, listing

LOOKS = {
    Freeze.State.SCHEDULED: Look("Scheduled", statuses.WAITING, "clock"),
    Freeze.State.STOPPING: Look("Stopping runs", statuses.ATTENTION, "pause"),
    Freeze.State.ACTIVE: Look("In force", statuses.ATTENTION, "lock-closed"),
    Freeze.State.OVER: Look("Over", statuses.IDLE, "check"),
    Freeze.State.DELETED: Look("Deleted", statuses.IDLE, "trash"),
}
RESTORES = "What it stopped or disabled is restored at once, unless another freeze holds it."


class FreezeTable(Table):
    noun = "freeze"
    advice = "An admin can add a freeze for a period in which nothing may be upgraded."

    name = tables.Column()
    state = derived("State")
    scope_name = tables.Column("Applies to")
    starts = derived("Starts")
    ends = derived("Ends")
    schedule = derived("Repeats", accessor="schedule")

    def render_name(self, record: Freeze) -> str:
        return cells.link("freeze", record.pk, record.name)

    def render_state(self, record: Freeze) -> Look:
        return LOOKS[record.state]

    def render_starts(self, record: Freeze) -> str:
        return cells.when(span.start if (span := record.occurrence) else record.starts_at)

    def render_ends(self, record: Freeze) -> str:
        return cells.when(span.end if (span := record.occurrence) else record.over_at)

    def value_starts(self, record: Freeze) -> datetime:
        return span.start if (span := record.occurrence) else record.starts_at

    def value_ends(self, record: Freeze) -> datetime | None:
        return span.end if (span := record.occurrence) else record.over_at

    value_state = render_state


class CommentForm(forms.Form):
    comment = Prose("Reason", required=True, help_text="It is recorded and announced.")


def freezes(request: Request) -> HttpResponse:
    rows = freezes_for(request.user).filter(deleted_at=None)
    context = {
        "listing": listing(request, FreezeTable, FreezeFilter, rows),
        "incidents": [(each, state_of(each)) for each in incidents_for(request.user)[:10]],
    }
    return live.page(request, "freezes/list.html", context)


def detail(request: Request, pk: int) -> HttpResponse:
    freeze = get_object_or_404(freezes_for(request.user), pk=pk)
    manages = request.user.can(Role.ADMIN, freeze.scope) and not settings.READ_ONLY
    holds = Paginator(holds_for(request.user, freeze), PAGE_SIZE)
    context = {
        "freeze": freeze,
        "look": LOOKS[freeze.state],
        "occurrences": list(islice(freeze.occurrences(timezone.now()), 5)),
        "holds": holds.get_page(request.GET.get("page")),
        "admin": manages and not freeze.deleted_at,
    }
    return live.page(request, "freezes/detail.html", context)


def new(request: Request) -> HttpResponse:
    if not request.user.scopes(Role.ADMIN):
        raise PermissionDenied("This needs the admin role. Ask an admin for it.")
    form = FreezeForm(request)
    if form.is_valid():
        with errors_on(form):
            return redirect(services.create_freeze(actor=request.user, **form.cleaned_data).path)
    return render(request, "freezes/form.html", {"form": form})


def edit(request: Request, pk: int) -> HttpResponse:
    freeze = _freeze_to_change(request, pk)
    form = FreezeForm(request, freeze)
    if form.is_valid():
        with errors_on(form):
            services.edit_freeze(freeze, actor=request.user, **form.cleaned_data)
            return redirect(freeze.path)
    return render(request, "freezes/form.html", {"form": form, "freeze": freeze})


def end(request: Request, pk: int) -> HttpResponse:
    freeze = _freeze_to_change(request, pk)
    return dialog(
        request,
        title=f"End {freeze} early?",
        button="End freeze",
        text=f"{RESTORES} Later occurrences stand." if freeze.repeat else RESTORES,
        form=CommentForm(posted(request)),
        act=lambda values: services.end_early(freeze, actor=request.user, **values).path,
        back=freeze.path,
        danger=True,
        refusal=None if freeze.in_force else services.NOT_IN_FORCE,
    )


def delete(request: Request, pk: int) -> HttpResponse:
    freeze = _freeze_to_change(request, pk)
    return dialog(
        request,
        title=f"Delete {freeze}?",
        button="Delete freeze",
        text=RESTORES if freeze.in_force else "It will not apply again. Its record stays.",
        form=CommentForm(posted(request)) if freeze.in_force else None,
        act=lambda values: services.delete_freeze(freeze, actor=request.user, **values).path,
        back=freeze.path,
        danger=True,
    )


def _freeze_to_change(request: Request, pk: int) -> Freeze:
    freeze = get_object_or_404(freezes_for(request.user), pk=pk)
    request.user.require(Role.ADMIN, freeze.scope)
    return freeze


urlpatterns = [
    path("freezes/", freezes, name="freezes"),
    path("freezes/new/", new, name="new_freeze"),
    path("freezes/<int:pk>/", detail, name="freeze"),
    *(
        path(f"freezes/<int:pk>/{view.__name__}/", view, name=f"{view.__name__}_freeze")
        for view in (edit, end, delete)
    ),
    *incidents.urlpatterns,
]
