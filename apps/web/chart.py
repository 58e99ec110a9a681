"""A forecast as a timeline: a row per group, positions in percent of its width."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from apps.planning import wording
from apps.planning.forecast import Forecast, GroupRow, Pause
from apps.planning.forecast.timeline import WAIT
from apps.planning.windows import Span

TICKS = 4


@dataclass(frozen=True, slots=True)
class Box:
    kind: str
    x: str
    width: str
    title: str


@dataclass(frozen=True, slots=True)
class Chart:
    rows: list[tuple[str, str, list[Box]]]
    ticks: list[tuple[str, str]]
    lines: list[tuple[str, str]]


def chart(forecast: Forecast, *, now: datetime | None, deadline: datetime | None) -> Chart | None:
    if not (slots := forecast.slots) or not forecast.p90:
        return None
    pauses = [pause for stage in forecast.stages for pause in stage.pauses]
    first = min([slot.ready for slot in slots] + [pause.start for pause in pauses])
    last = max(forecast.p90, *(slot.end for slot in slots), first + timedelta(seconds=1))
    # A deadline far past the finish would squash the run into a sliver.
    if deadline and first < deadline < last + 2 * (last - first):
        last = max(last, deadline)
    scale = _Scale(first, (last - first) * 1.02)
    rows = []
    for stage in forecast.stages:
        early = [pause for pause in stage.pauses if _is_before(pause, stage.groups)]
        side = "(before)" if any(group.slots for group in stage.groups) else "(gates)"
        rows += [(stage.name, side, scale.pauses(early))] if early else []
        for group in stage.groups:
            if group.slots or group.pauses:
                rows.append((stage.name, group.name, scale.group(group)))
        if late := [pause for pause in stage.pauses if pause not in early]:
            rows.append((stage.name, "(after)", scale.pauses(late)))
    marks = {"now": now, "p90": forecast.p90, "deadline": deadline}
    lines = [(kind, scale.x(at)) for kind, at in marks.items() if at and first <= at <= last]
    return Chart(rows, scale.ticks(), lines)


@dataclass(frozen=True, slots=True)
class _Scale:
    start: datetime
    length: timedelta

    def x(self, at: datetime) -> str:
        return f"{(at - self.start) / self.length:.2%}"

    def box(self, kind: str, span: Span, what: str) -> Box:
        now, length = timezone.localtime(), span.end - span.start
        # A wait is configured. Every other length is an estimate.
        format_length = wording.format_exact_duration if kind == "wait" else wording.duration
        length_text = format_length(timedelta(seconds=round(length.total_seconds())))
        title = f"{what}: {wording.when(span.start, now)}, {length_text}"
        return Box(kind, self.x(span.start), f"{max(length / self.length, 0.003):.2%}", title)

    def group(self, group: GroupRow) -> list[Box]:
        waits = _merged(Span(s.ready, s.start) for s in group.slots if s.waited_for_window)
        work = _merged(Span(slot.start, slot.end) for slot in group.slots)
        boxes = [self.box("window", span, "Waiting for a window") for span in waits]
        for span in work:
            names = [slot.member for slot in group.slots if span.start <= slot.start < span.end]
            boxes.append(self.box("upgrade", span, wording.some(names, 3)))
        return boxes + self.pauses(group.pauses)

    def pauses(self, pauses: Iterable[Pause]) -> list[Box]:
        return [
            self.box(
                "wait" if each.kind == WAIT else "gate",
                Span(each.start, each.end),
                each.name or each.kind,
            )
            for each in sorted(pauses, key=lambda pause: pause.start - pause.end)
        ]

    def ticks(self) -> list[tuple[str, str]]:
        days = self.length / timedelta(days=1)
        pattern = "%d %b" if days > 5 else "%a %H:%M" if days > 0.01 else "%H:%M:%S"
        times = (self.start + self.length * step / TICKS for step in range(TICKS))
        return [(self.x(at), timezone.localtime(at).strftime(pattern)) for at in times]


def _is_before(pause: Pause, groups: Iterable[GroupRow]) -> bool:
    slots = (slot for group in groups for slot in group.slots)
    return pause.kind != WAIT and all(pause.end <= slot.start for slot in slots)


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start <= merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged
