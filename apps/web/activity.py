from dataclasses import astuple, replace
from datetime import datetime

import django_tables2 as tables
from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from django.utils.html import format_html, format_html_join

from apps.accounts.models import Role
from apps.audit import log
from apps.audit.differences import in_words
from apps.audit.filters import EntryFilter
from apps.audit.models import Entry
from apps.operations import services
from apps.operations.filters import OperationFilter
from apps.operations.models import Operation
from apps.web.kit import cells, live
from apps.web.kit.dialogs import dialog, posted
from apps.web.kit.forms import Prose
from apps.web.kit.http import Request
from apps.web.kit.statuses import Look, look
from apps.web.kit.tables import Menus, Table, derived, listing, values_of

DAYS = {"first_day": "From", "last_day": "To"}
CHANGES_UNFOLDED = 3


class CommentForm(forms.Form):
    comment = Prose("Reason")


class OperationTable(Table):
    noun = "operation"
    advice = "Each change that fleetweb sends to Azure appears here."

    created_at = tables.Column("Asked")
    summary = tables.Column("What")
    actor_name = tables.Column("Who")
    state = tables.Column()
    error = tables.Column(visible=False)
    cancel = derived("Action", exclude_from_export=True)

    def render_created_at(self, value: datetime) -> str:
        return cells.ago(value)

    def render_summary(self, record: Operation) -> str:
        return format_html('{}<small class="note">{}</small>', record.summary, record.error)

    def render_state(self, record: Operation) -> Look:
        return look(record.state)

    value_state = render_state

    def render_cancel(self, record: Operation) -> str:
        if services.get_cancel_error(record) or not self.request.user.scopes(Role.OPERATOR):
            return ""
        link = cells.opens(reverse("cancel_operation", args=[record.pk]))
        return format_html('<a class="button small" {}>Cancel</a>', link)


class EntryTable(Table):
    noun = "record"
    advice = "Every action is recorded here."

    at = tables.Column("When")
    actor = tables.Column("Who")
    action = tables.Column(attrs={"td": {"class": "version"}})
    subject = tables.Column("What")
    reason = tables.Column(visible=False)
    changes = derived("Change")
    via = tables.Column()
    request_id = tables.Column("Request", orderable=False, attrs={"td": {"class": "version"}})

    def render_at(self, value: datetime) -> str:
        return cells.when(value)

    def render_subject(self, record: Entry) -> str:
        return format_html('{}<small class="note">{}</small>', record.subject, record.reason)

    def render_changes(self, record: Entry) -> str:
        changes = record.changes
        items = format_html_join(
            "", "<li><code>{}</code> <del>{}</del> <ins>{}</ins></li>", map(astuple, changes)
        )
        shown = format_html('<ul class="entry-changes">{}</ul>', items)
        if len(changes) <= CHANGES_UNFOLDED:
            return shown
        return format_html("<details><summary>{} fields</summary>{}</details>", len(changes), shown)

    def value_changes(self, record: Entry) -> str:
        return in_words(record.before, record.after)

    def render_request_id(self, value: str) -> str:
        return format_html('<a href="?request_id={0}" title="{0}">{1}</a>', value, value[:8])


def operations(request: Request) -> HttpResponse:
    rows = Operation.visible_to(request.user)
    menus = {"state": ("State", Operation.State.choices)}
    found = listing(request, OperationTable, OperationFilter, rows, menus)
    return live.page(request, "activity.html", {"listing": found})


def audit(request: Request) -> HttpResponse:
    rows = Entry.objects.filter(request.user.reach())
    actions = {str(action) for action, _ in values_of(rows, "action")}
    families = {action.partition(".")[0] for action in actions}
    menus: Menus = {
        "actor": ("Who", values_of(rows, "actor")),
        "action": ("Action", [(each, each) for each in sorted(actions | families)]),
        "via": ("Via", [(door, door) for door in log.DOORS]),
    }
    found = listing(request, EntryTable, EntryFilter, rows, menus)
    context = {
        # The days have inputs of their own.
        "listing": replace(found, others=[each for each in found.others if each[0] not in DAYS]),
        "days": [(name, label, request.GET.get(name, "")) for name, label in DAYS.items()],
    }
    return live.page(request, "activity.html", context)


def cancel_operation(request: Request, pk: int) -> HttpResponse:
    operation = get_object_or_404(Operation.visible_to(request.user), pk=pk)
    services.require_cancel_role(request.user, operation)
    text = f"{operation.summary}, requested by {operation.actor_name}."
    if operation.step:
        text += " What it has already changed in Azure, such as creating a run, stays."
    return dialog(
        request,
        title="Cancel this request?",
        button="Cancel request",
        text=text,
        form=CommentForm(posted(request)),
        act=lambda values: services.cancel_operation(operation, actor=request.user, **values),
        back=reverse("operations"),
        danger=True,
        refusal=services.get_cancel_error(operation),
    )


urlpatterns = [
    path("activity/<int:pk>/cancel/", cancel_operation, name="cancel_operation"),
    path("activity/", operations, name="operations"),
    path("activity/audit/", audit, name="audit"),
]
