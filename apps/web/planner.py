"""Readiness and forecasts arranged for drawing, wherever they are shown."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

from django import forms
from django.utils import timezone

from apps.planning.forecast import Assumptions
from apps.planning.readiness import BLOCK, TITLES, UNKNOWN, WARN, Finding
from apps.runs.outlook import MOST_MINUTES, Outlook, Wishes
from apps.web.chart import Chart, chart
from apps.web.kit import statuses
from apps.web.kit.forms import DeadlineField
from apps.web.kit.statuses import Look

WAIVED = "waived"
LOOKS = {
    BLOCK: Look("Blocks", statuses.BAD, "no-symbol"),
    WAIVED: Look("Waived", statuses.ATTENTION, "pencil-square"),
    WARN: Look("Warning", statuses.ATTENTION, "exclamation-triangle"),
    UNKNOWN: Look("Unknown", statuses.IDLE, "question-mark-circle"),
}
MOST_MESSAGES = 12


@dataclass(frozen=True, slots=True)
class Cause:
    code: str
    severity: str
    findings: list[Finding]

    @property
    def title(self) -> str:
        return TITLES.get(self.code, self.code)

    @property
    def look(self) -> Look:
        return LOOKS[self.severity]

    @property
    def members(self) -> list[str]:
        return sorted({each.member for each in self.findings if each.member})

    @property
    def read_at(self) -> datetime | None:
        return min(filter(None, (each.read_at for each in self.findings)), default=None)

    @property
    def messages(self) -> list[tuple[str, str, list[str]]]:
        """Each message and remedy with its members. Past a dozen, the rest share a row."""
        alike: dict[tuple[str, str], list[str]] = defaultdict(list)
        for each in self.findings:
            said = each.message, each.remedy
            key = said if said in alike or len(alike) < MOST_MESSAGES else ("And similar.", "")
            alike[key] += [each.member] if each.member else []
        return [(*said, members) for said, members in alike.items()]


@dataclass(frozen=True, slots=True)
class Grid:
    causes: list[Cause]

    @property
    def blocked(self) -> list[str]:
        blockers = (cause for cause in self.causes if cause.severity == BLOCK)
        return sorted({name for cause in blockers for name in cause.members})

    @property
    def look(self) -> Look:
        """In one phrase. Unknown never looks like a pass."""
        severities = {cause.severity for cause in self.causes}
        if BLOCK in severities:
            return Look("Blocked", statuses.BAD, "no-symbol")
        if severities & {WARN, WAIVED}:
            text = "Warnings; not all checked" if UNKNOWN in severities else "Only warnings"
            return Look(text, statuses.ATTENTION, "exclamation-triangle")
        if severities:
            return Look("No blocker found; not all checked", statuses.IDLE, "question-mark-circle")
        return Look("Every check passed", statuses.DONE, "check")


def findings_grid(findings: Iterable[Finding], waived: Collection[str] = ()) -> Grid:
    causes = defaultdict(list)
    for each in findings:
        is_waived = each.severity == BLOCK and each.id in waived
        causes[each.code, WAIVED if is_waived else each.severity].append(each)
    order = list(LOOKS)
    ranked = sorted(causes, key=lambda key: order.index(key[1]))
    return Grid([Cause(*key, causes[key]) for key in ranked])


def _minutes(label: str, least: float = 0) -> forms.FloatField:
    widget = forms.NumberInput({"placeholder": "estimated", "step": "any"})
    return forms.FloatField(
        label=label, required=False, min_value=least, max_value=MOST_MINUTES, widget=widget
    )


class WishesForm(forms.Form):
    deadline = DeadlineField(required=False)
    minutes_per_cluster = _minutes("Minutes a cluster", 0.01)
    approval_minutes = _minutes("Minutes to approve")
    window_lag_minutes = _minutes("Minutes to notice a window")

    @property
    def wishes(self) -> Wishes:
        self.is_valid()  # With an error, `planner/_forecast.html` shows that and no forecast.
        values = dict(self.cleaned_data)
        return Wishes(deadline=values.pop("deadline", None), assumptions=Assumptions(**values))


@dataclass(frozen=True, slots=True)
class Panel:
    """The context of `planner/_forecast.html`."""

    outlook: Outlook

    @property
    def chart(self) -> Chart | None:
        forecast = self.outlook.forecast
        now = timezone.now() if self.outlook.run and self.outlook.run.started_at else None
        return chart(forecast, now=now, deadline=self.outlook.wishes.deadline)

    @property
    def verdict(self) -> Look | None:
        forecast, deadline = self.outlook.forecast, self.outlook.wishes.deadline
        if not deadline:
            return None
        if forecast.p90 and forecast.p90 <= deadline:
            return Look("Meets the deadline", statuses.DONE, "check")
        if forecast.p50 and forecast.p50 <= deadline:
            return Look("Deadline at risk", statuses.ATTENTION, "exclamation-triangle")
        return Look("Misses the deadline", statuses.BAD, "x-mark")

    @property
    def grid(self) -> Grid:
        run = self.outlook.run
        return findings_grid(self.outlook.findings, run.waived if run else ())
