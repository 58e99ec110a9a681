"""Acting on many rows: choosing them, confirming them, and following the batch."""

from collections import Counter
from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.db.models import Case, QuerySet, When
from django.http import Http404, HttpResponse
from django.urls import path, reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from apps.fleets.membership import NOTHING_CHOSEN
from apps.fleets.models import Fleet
from apps.fleets.selectors import digest_of
from apps.mirror.models import Resource
from apps.operations.filters import OperationFilter
from apps.operations.models import Operation
from apps.planning.errors import Refused
from apps.web.activity import OperationTable
from apps.web.fleets import fleet_or_404
from apps.web.kit import cells, live
from apps.web.kit.dialogs import dialog
from apps.web.kit.http import Request
from apps.web.kit.statuses import look
from apps.web.kit.tables import listing

FAILURES_FIRST = Case(When(state=Operation.State.FAILED, then=0), default=1)
TICK_ALL = mark_safe(
    '<input type="checkbox" data-select-all autocomplete="off" aria-label="Tick all on this page">'
)


class ResultTable(OperationTable):
    class Meta:
        sequence = ("state", "summary", "...")


def tick(row: Resource) -> SafeString:
    # Without autocomplete="off", Back restores ticks by position, on what may be other rows.
    box = (
        '<input id="tick-{0}" type="checkbox" form="bulk" name="id" value="{0}" '
        'autocomplete="off" aria-label="Tick {1}">'
    )
    return format_html(box, row.pk, row.name)


def chosen(request: Request, filter_type: Any, rows: QuerySet[Any]) -> list[Any]:
    """The ticked rows, or with `scope=filter`, all that the list's filter matches."""
    if request.GET.get("scope") == "filter":
        filters = filter_type(request.GET, rows)
        return list(filters.qs) if filters.is_valid() else []
    ids = [text for text in request.GET.getlist("id") if text.isdecimal() and len(text) < 19]
    return list(rows.filter(pk__in=ids))


def bulk_dialog(
    request: Request,
    fleet: Fleet,
    rows: list[Any],
    *,
    act: Callable[[dict[str, Any]], UUID],
    refusal: str | None = None,
    **options: Any,
) -> HttpResponse:
    digest = digest_of(rows)

    def confirm(values: dict[str, Any]) -> str:
        if request.POST.get("confirmed") != digest:
            raise Refused("The selection changed since you looked. Check it, then confirm again.")
        return progress_url(fleet, act(values))

    return dialog(
        request,
        body="members/_chosen.html",
        context={"members": rows, "digest": digest},
        act=confirm,
        back=reverse("fleet", args=[fleet.pk]),
        refusal=refusal if rows else NOTHING_CHOSEN,
        **options,
    )


def progress_url(fleet: Fleet, batch: UUID) -> str:
    return reverse("member_batch", args=[fleet.pk, batch])


def progress(request: Request, pk: int, batch: UUID) -> HttpResponse:
    fleet = fleet_or_404(request, pk)
    rows = Operation.objects.filter(batch=batch, key__startswith=f"{fleet.key}/").defer("payload")
    tally = Counter(rows.values_list("state", flat=True))
    if not tally:
        raise Http404
    parts = [(look(state).tone, tally[state]) for state in ("done", "failed")]
    menus = {"state": ("State", Operation.State.choices)}
    context = {
        "fleet": fleet,
        "tally": {state: tally[state] for state in Operation.State.values},
        "total": tally.total(),
        "bar": cells.bar(parts, tally.total(), f"{tally['done']} done, {tally['failed']} failed"),
        "listing": listing(
            request, ResultTable, OperationFilter, rows.order_by(FAILURES_FIRST, "id"), menus
        ),
    }
    return live.page(request, "members/batch.html", context)


urlpatterns = [path("fleets/<int:pk>/batches/<uuid:batch>/", progress, name="member_batch")]
