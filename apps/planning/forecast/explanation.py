"""A forecast in words: what it assumes, and what holds the finish back."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from statistics import median

from apps.planning.forecast.durations import GIVEN, MODEL, OWN, SIMILAR
from apps.planning.forecast.inputs import Rollout
from apps.planning.forecast.openings import HORIZON
from apps.planning.forecast.timeline import WAIT, GroupRow, Pause, StageRow
from apps.planning.forecast.work import Work
from apps.planning.progress import FAILED, FINISHED, STOPPED, STOPPING
from apps.planning.strategy import SCHEDULED_START
from apps.planning.windows import Span
from apps.planning.wording import count, duration

BASES = {
    GIVEN: "as you set",
    OWN: "from past upgrades of the same cluster",
    SIMILAR: "from past upgrades of similar clusters",
    MODEL: "a rough figure from pools, surge and soak, as there is no history yet",
}


def assumptions(work: Work) -> Iterator[str]:
    rollout, jobs = work.rollout, work.jobs
    for source, basis in BASES.items():
        if times := [job.estimate.mean for job in jobs if job.estimate.source == source]:
            about = "" if source == GIVEN else "typically "
            yield f"{count(len(times), 'cluster')}: {about}{_length(median(times))} each, {basis}."
    gates = (gate for gate in work.progress.gates() if gate.status.state not in FINISHED)
    if any(gate.gate.type != SCHEDULED_START for gate in gates):
        basis = {
            GIVEN: "as you set",
            OWN: f"from {count(len(rollout.history.approvals), 'past approval')}",
            MODEL: "a guess, as there is no history yet",
        }[work.approval.source]
        yield f"An approval takes {_length(work.approval.median)}, {basis}."
    if any(job.openings for job in jobs):
        lag = rollout.assumptions.window_lag_minutes
        delay = "up to an hour" if lag is None else _length(lag * 60)
        yield f"Fleet takes {delay} to notice that a maintenance window has opened."
    if unread := sum(not job.cluster or job.cluster.windows is None for job in jobs):
        yield f"Windows have not been read for {count(unread, 'cluster')}; none are assumed."
    if any(freeze.end > rollout.start for freeze in rollout.freezes):
        yield "No upgrade starts during a freeze, and the run goes on as soon as it ends."
    if work.progress.status.state in (STOPPING, STOPPED, FAILED):
        yield "The run is started again now."
    if jobs:
        yield "No upgrade fails."


def sum_delays(stages: Sequence[StageRow], rollout: Rollout) -> dict[str, float]:
    """Return the seconds that each cause takes on the way through each stage's last group."""
    causes: dict[str, float] = defaultdict(float)
    now = rollout.start
    for stage in stages:
        last = max(stage.groups, key=lambda group: _end(group, now), default=None)
        for cause, seconds in _pauses(stage.pauses + (last.pauses if last else ()), now):
            causes[cause] += seconds
        if last:
            for cause, seconds in _upgrades(stage, last, rollout):
                causes[cause] += seconds
    return dict(causes)


def limit(causes: Mapping[str, float]) -> str:
    """Name the cause with the most seconds in `causes`."""
    if not any(causes.values()):
        return "Nothing is left to wait for."
    cause = max(causes, key=causes.__getitem__)
    return f"The finish is limited most by {cause}: {_length(causes[cause])}."


def _length(seconds: float) -> str:
    return duration(timedelta(seconds=round(min(seconds, HORIZON))))


def _end(group: GroupRow, default: datetime) -> datetime:
    ends = [slot.end for slot in group.slots] + [pause.end for pause in group.pauses]
    return max(ends, default=default)


def _pauses(pauses: Sequence[Pause], now: datetime) -> Iterator[tuple[str, float]]:
    names = {WAIT: "the waits after stages", SCHEDULED_START: "scheduled starts"}
    # Of pauses that begin together, only the longest delays anything.
    for pause in sorted(pauses, key=lambda pause: (pause.start, pause.start - pause.end)):
        if pause.end > now:
            seconds = (pause.end - max(now, pause.start)).total_seconds()
            yield names.get(pause.kind, "approvals"), seconds
            now = pause.end


def _upgrades(stage: StageRow, group: GroupRow, rollout: Rollout) -> Iterator[tuple[str, float]]:
    slots = [slot for slot in group.slots if slot.end > rollout.start]
    if not slots:
        return
    working = f"upgrading the clusters of group {group.name}"
    if len(slots) > (at_once := min(group.concurrency, stage.concurrency)):
        working += f", {at_once} at a time"
    now = max(rollout.start, slots[0].ready)
    for slot in slots:
        if slot.start > now:
            frozen = _overlap(Span(now, slot.start), rollout.freezes)
            cause = f"the concurrency of stage {stage.name}, {stage.concurrency} at a time"
            if slot.window:
                cause = f"waiting for the maintenance window “{slot.window}”"
            yield "freezes", frozen
            yield cause, (slot.start - now).total_seconds() - frozen
        if slot.end > now:
            yield working, (slot.end - max(now, slot.start)).total_seconds()
            now = slot.end


def _overlap(gap: Span, freezes: Sequence[Span]) -> float:
    spans = (min(gap.end, each.end) - max(gap.start, each.start) for each in freezes)
    return max([0, *(span.total_seconds() for span in spans)])
