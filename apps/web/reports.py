from datetime import datetime, tzinfo
from html import escape
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse
from django.utils import timezone
from django.utils.safestring import SafeString, mark_safe

from apps.campaigns.selectors import campaigns_for
from apps.planning import health, outcome
from apps.reports.campaigns import campaign_report
from apps.reports.downloads import KINDS, download
from apps.reports.report import Cell, Report, Section
from apps.reports.runs import run_report
from apps.runs.selectors import runs_for
from apps.web import campaign_looks, planner
from apps.web.kit.http import Request
from apps.web.kit.statuses import ATTENTION, BAD, DONE, IDLE, Look, look

STATUSES = {"state", "state_in_azure", "outcome", "result", "severity", "decision"}
LOOKS: dict[str, Look] = {
    **planner.LOOKS,
    **campaign_looks.LOOKS,
    outcome.UNVERIFIED: Look("Not verified", ATTENTION, "question-mark-circle"),
    health.PASS: Look("Passed", DONE, "check"),
    health.PARTIAL: Look("Partly checked", ATTENTION, "question-mark-circle"),
    health.FAIL: Look("Failed", BAD, "x-mark"),
    health.INCONCLUSIVE: Look("Inconclusive", ATTENTION, "question-mark-circle"),
    "open": Look("Open", ATTENTION, "hand-raised"),
    "approved": Look("Approved", DONE, "check"),
    "rejected": Look("Rejected", BAD, "x-mark"),
    "withdrawn": Look("Withdrawn", IDLE, "minus"),
    "not due": Look("Not due", IDLE, "minus"),
}
# The answers that a reviewer must not miss.
FLAGS: dict[tuple[str, Cell], Look] = {
    ("override", True): Look("Override", BAD, "exclamation-triangle"),
    ("approved_outside", True): Look("In Azure", BAD, "exclamation-triangle"),
    ("for_final_plan", False): Look("Earlier plan", ATTENTION, "exclamation-triangle"),
}
LABELS = {
    "id": "ID",
    "resource_id": "Resource ID",
    "state_in_azure": "State in Azure",
    "at": "When",
}


def run(request: Request, pk: int) -> HttpResponse:
    found = get_object_or_404(runs_for(request.user), pk=pk)
    return _show(request, run_report(found, request.user), reverse("run", args=[pk]))


def campaign(request: Request, pk: int) -> HttpResponse:
    found = get_object_or_404(campaigns_for(request.user), pk=pk)
    return _show(request, campaign_report(found, request.user), reverse("campaign", args=[pk]))


def _show(request: Request, report: Report, back: str) -> HttpResponse:
    if (kind := request.GET.get("format", "")) in KINDS:
        return download(report, kind)
    zone = timezone.get_current_timezone()
    parts = [_part(each, zone) for each in (report, *report.runs)]
    return render(request, "reports/report.html", {"report": report, "parts": parts, "back": back})


def _part(report: Report, zone: tzinfo) -> dict[str, Any]:
    return {
        "title": report.title,
        "facts": [
            (_label(name), mark_safe(_cell(name, value, zone)))
            for name, value in report.summary.items()
            if value not in (None, "")
        ],
        "sections": [
            (each, [_label(name) for name in each.columns], _rows(each, zone))
            for each in report.sections
        ],
    }


def _rows(section: Section, zone: tzinfo) -> SafeString:
    """A template takes seconds over the tens of thousands of cells of a large run."""
    rows = (
        "".join(
            f"<td>{_cell(name, value, zone)}</td>"
            for name, value in zip(section.columns, row, strict=True)
        )
        for row in section.rows
    )
    return mark_safe("".join(f"<tr>{row}</tr>" for row in rows))


def _cell(column: str, value: Cell, zone: tzinfo) -> str:
    """Escaped HTML."""
    if value is None or value == "":
        return "—"
    if isinstance(value, datetime):
        at = value.astimezone(zone)
        return f"<time>{at:%Y-%m-%d}</time> <time>{at:%H:%M:%S %Z}</time>"
    if isinstance(value, bool):
        return str(FLAGS.get((column, value)) or ("Yes" if value else "No"))
    if column in STATUSES:
        return _status(str(value))
    return escape(str(value))


def _status(state: str) -> str:
    """Without its icon, of which thousands would be most of the page's weight."""
    shown = LOOKS.get(state) or look(state)
    return f'<span class="status plain {shown.tone}">{escape(shown.word)}</span>'


def _label(name: str) -> str:
    return LABELS.get(name) or name.replace("_", " ").capitalize()


urlpatterns = [
    path("runs/<int:pk>/report/", run, name="run_report"),
    path("campaigns/<int:pk>/report/", campaign, name="campaign_report"),
]
