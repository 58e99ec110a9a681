"""What is expected when. To show another kind of entry, add a function to SOURCES."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile

from django.db.models import F

from apps.accounts.models import User
from apps.campaigns import selectors
from apps.campaigns.models import LIVE, State
from apps.clusters.models import Cluster
from apps.fleets.selectors import visible_clusters
from apps.freezes.selectors import freezes_for, not_over
from apps.planning import progress as states
from apps.planning import wording
from apps.planning.documents import dig, moment
from apps.planning.windows import AUTO_UPGRADE, NODE_OS, Span, Window
from apps.runs.selectors import runs_for

RUN, STEP, DEADLINE, WINDOW, FREEZE = "run", "step", "deadline", "window", "freeze"
PURPOSES = {AUTO_UPGRADE.lower(): "Upgrade window", NODE_OS.lower(): "Node image window"}
# Daily windows would swamp a long period, so they are listed for only this much of it.
WINDOWS_FOR = timedelta(days=92)


@dataclass(frozen=True, slots=True)
class Entry:
    uid: str  # Stays the same when the dates move, so that calendar apps move their copy.
    kind: str
    title: str
    start: datetime
    end: datetime
    detail: str
    run: int | None = None
    campaign: int | None = None
    freeze: int | None = None


def entries_for(user: User, span: Span) -> list[Entry]:
    found = (entry for source in SOURCES for entry in source(user, span))
    inside = (entry for entry in found if entry.start < span.end and entry.end >= span.start)
    return sorted(inside, key=lambda entry: (entry.start, entry.uid))


def _runs(user: User, span: Span) -> Iterator[Entry]:
    moving = runs_for(user).filter(gone_at=None, state__in=states.MOVING).defer("document")
    for run in moving.annotate(forecast=F("review__forecast")):
        if start := run.started_at or run.created_at:
            finish, title = moment(dig(run.forecast, "p50")), f"{run.fleet.name}: {run.target}"
            basis = "Its end is a forecast." if finish else "No finish can be forecast."
            detail = f"Run {run.name} is under way. {basis}"
            yield Entry(f"run-{run.pk}", RUN, title, start, finish or start, detail, run=run.pk)


def _campaigns(user: User, span: Span) -> Iterator[Entry]:
    for campaign in selectors.campaigns_for(user).filter(state__in=LIVE):
        pk, at = campaign.pk, campaign.deadline
        left = f"{wording.count(campaign.remaining, 'cluster')} not yet on {campaign.target}."
        yield Entry(f"deadline-{pk}", DEADLINE, f"Deadline: {campaign}", at, at, left, campaign=pk)
        waiting = campaign.state in {State.HELD, State.PAUSED}
        caveat = f" The campaign is {campaign.state}, so this may slip." if waiting else ""
        for step in selectors.unfinished_steps(campaign).filter(run=None):
            start = step.operation.created_at if step.operation else step.expected_start
            if start and step.p50:
                members = wording.count(len(step.members), "cluster")
                detail = f"Expected step of {campaign}, for {members}.{caveat}"
                yield Entry(
                    f"step-{step.pk}", STEP, str(step), start, step.p50, detail, campaign=pk
                )


def _windows(user: User, span: Span) -> Iterator[Entry]:
    sharing: dict[tuple[str, Window], list[str]] = defaultdict(list)
    clusters = visible_clusters(user).filter(gone_at=None, kind=Cluster.Kind.AKS).order_by()
    for cluster in clusters.filter(windows__has_any_keys=[*PURPOSES]).only("name", "windows"):
        for name, window in (cluster.schedules or {}).items():
            if name in PURPOSES:
                sharing[PURPOSES[name], window].append(cluster.name)
    until = min(span.end, span.start + WINDOWS_FOR)
    # Schedules that differ only in their first day or their exceptions still open together.
    openings: dict[tuple[str, str, Span], list[str]] = defaultdict(list)
    for (purpose, window), names in sharing.items():
        for opening in takewhile(lambda each: each.start < until, window.openings(span.start)):
            openings[purpose, window.description, opening] += names
    for (purpose, schedule, opening), names in openings.items():
        digest = hashlib.blake2b(f"{purpose}{schedule}".encode(), digest_size=8).hexdigest()
        uid = f"window-{digest}-{opening.start:%Y%m%d%H%M}-{opening.end:%d%H%M}"
        title = f"{purpose}: {wording.count(len(names), 'cluster')}"
        detail = f"{schedule}. {wording.some(names)}."
        yield Entry(uid, WINDOW, title, opening.start, opening.end, detail)


def _freezes(user: User, span: Span) -> Iterator[Entry]:
    for freeze in freezes_for(user).filter(not_over(span.start)):
        title, lead = f"Freeze: {freeze}", wording.format_exact_duration(freeze.schedule.lead)
        ahead = f" Runs are stopped {lead} ahead." if freeze.lead_minutes else ""
        detail = f"Holds upgrades of {freeze.scope_name}.{ahead}"
        for each in takewhile(lambda it: it.start < span.end, freeze.occurrences(span.start)):
            uid = f"freeze-{freeze.pk}" + (f"-{each.start:%Y%m%d%H}" if freeze.repeat else "")
            yield Entry(uid, FREEZE, title, each.start, each.end, detail, freeze=freeze.pk)


SOURCES: tuple[Callable[[User, Span], Iterator[Entry]], ...] = (
    _runs,
    _campaigns,
    _windows,
    _freezes,
)
