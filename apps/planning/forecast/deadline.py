"""The gentlest rise in concurrency that meets a deadline at P90."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial

from apps.planning.estate import Member
from apps.planning.forecast.chance import Futures
from apps.planning.forecast.inputs import Rollout
from apps.planning.forecast.prediction import Forecast, predict
from apps.planning.forecast.scheduler import Play
from apps.planning.forecast.work import Work
from apps.planning.placement import DEFAULT, Placement, place
from apps.planning.strategy import MAX_CONCURRENCY, Stages, parse_stages

# A stage's index and a group's, or WHOLE for the stage's own limit.
Scope = tuple[int, int]
Limits = dict[Scope, int]
WHOLE = -1

MAX_GROUPS = 50
EVERYONE = "!no-such-label"
# Lowering limits one by one is a refinement, so a large run gets only so much of it.
REFINING_BUDGET = 12_000


@dataclass(frozen=True, slots=True)
class Change:
    stage: str
    group: str  # Empty for the stage's own limit.
    before: int
    after: int


@dataclass(frozen=True, slots=True)
class Fit:
    """If no concurrency is enough, `stages` is None and the forecast is that of the highest."""

    stages: Stages | None
    forecast: Forecast
    changes: tuple[Change, ...] = ()
    windows: Mapping[str, list[str]] = field(default_factory=dict)  # In the way, with members.


def fit(rollout: Rollout, stages: Stages, deadline: datetime) -> Fit:
    """`rollout.run` is the placement made from `stages`, which is empty for no strategy."""
    if not isinstance(rollout.run, Placement):
        raise TypeError("Azure cannot change the concurrency of a run that has started.")
    current = predict(rollout)
    if current.p90 and current.p90 <= deadline:
        return Fit(stages, current)

    members = list({member.name: member for member in rollout.run.members}.values())
    stages = stages or _one_at_a_time(members)
    search = _Search(Work(replace(rollout, run=place(parse_stages(stages), members))), deadline)
    fastest = search.raised(search.present, list(search.present), MAX_CONCURRENCY)
    possible = not search.work.obstacle() and search.meets(fastest)
    proposed, changes = _rewrite(stages, search, search.gentlest() if possible else fastest)
    forecast = predict(replace(rollout, run=place(parse_stages(proposed), members)))
    if possible:
        return Fit(proposed, forecast, changes)

    waiting = [slot for slot in forecast.slots if slot.window]
    windows = defaultdict(list)
    for slot in [slot for slot in waiting if slot.end > deadline] or waiting:
        windows[slot.window].append(slot.member)
    return Fit(None, forecast, windows=dict(windows))


class _Search:
    def __init__(self, work: Work, deadline: datetime) -> None:
        self.work = work
        self._deadline = work.seconds(deadline)
        self._futures = Futures(work)
        self.present: Limits = {}
        self._sizes: Limits = {}
        for index, stage in enumerate(work.stages):
            self.present[index, WHOLE] = stage.concurrency
            self._sizes[index, WHOLE] = sum(len(group.jobs) for group in stage.groups)
            for position, group in enumerate(stage.groups):
                self.present[index, position] = group.concurrency
                self._sizes[index, position] = len(group.jobs)

    def raised(self, limits: Limits, scopes: Sequence[Scope], level: int) -> Limits:
        """`scopes` at `level`, but never below today's limit, nor above their size."""
        return limits | {
            scope: max(self.present[scope], min(level, self._sizes[scope])) for scope in scopes
        }

    def gentlest(self) -> Limits:
        """The lowest common level; then each stage and each group, earliest first, lower still."""
        scopes = list(self.present)
        limits = self._lowered(self.raised(self.present, scopes, MAX_CONCURRENCY), scopes)
        for index in range(len(self.work.stages)):
            limits = self._lowered(limits, [scope for scope in scopes if scope[0] == index])
        changed = [scope for scope in scopes if limits[scope] > self.present[scope]]
        changed.sort(key=lambda scope: (scope[0], self._sizes[scope]))
        for scope in changed[: REFINING_BUDGET // (len(self.work.jobs) + 1)]:
            limits = self._lowered(limits, [scope])
        return limits

    def meets(self, limits: Limits) -> bool:
        stages = [
            replace(
                stage,
                concurrency=limits[index, WHOLE],
                groups=[
                    replace(group, concurrency=limits[index, position])
                    for position, group in enumerate(stage.groups)
                ],
            )
            for index, stage in enumerate(self.work.stages)
        ]
        futures = self._futures
        spare = futures.count - 1 - futures.rank(0.9)
        for number in reversed(range(futures.count)):  # The slowest first, to fail early.
            spare -= Play(self.work, stages, futures.draw(number)).finish > self._deadline
            if spare < 0:
                return False
        return True

    def _lowered(self, limits: Limits, scopes: Sequence[Scope]) -> Limits:
        level = max((limits[s] for s in scopes if limits[s] > self.present[s]), default=1)
        at: Callable[[int], Limits] = partial(self.raised, limits, scopes)
        # Most limits cannot go down at all, which one try shows.
        too_low, trial = 0, level - 1
        while level - too_low > 1:
            if self.meets(at(trial)):
                level, limits = trial, at(trial)
            else:
                too_low = trial
            trial = (too_low + level) // 2
        return limits


def _one_at_a_time(members: Sequence[Member]) -> Stages:
    """What Azure does without a strategy, written as one, so that it has a limit to raise."""
    stage = {"name": DEFAULT, "maxConcurrency": "1"}
    groups = sorted({member.group for member in members})
    if all(groups) and 0 < len(groups) <= MAX_GROUPS:
        return [{**stage, "groups": [{"name": name} for name in groups]}]
    return [{**stage, "groups": [{"name": DEFAULT, "memberSelector": {"byLabel": EVERYONE}}]}]


def _rewrite(stages: Stages, search: _Search, limits: Limits) -> tuple[Stages, tuple[Change, ...]]:
    stages, changes = deepcopy(stages), []
    for (index, position), limit in limits.items():
        before, stage = search.present[index, position], stages[index]
        # A stage with a selector and no groups has one limit, which also governs its members.
        if limit > before and (position == WHOLE or stage.get("groups")):
            scope = stage if position == WHOLE else stage["groups"][position]
            scope["maxConcurrency"] = str(limit)
            group = "" if position == WHOLE else scope["name"]
            changes.append(Change(stage["name"], group, before, limit))
    return stages, tuple(changes)
