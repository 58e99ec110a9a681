"""Plays the remaining work through once, by Fleet's rules. Times are seconds from the start."""

from collections import deque
from collections.abc import Callable, Sequence
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from apps.planning.forecast.openings import HORIZON, NEVER, Openings
from apps.planning.forecast.work import GroupWork, StageWork, Work
from apps.planning.progress import FINISHED, UNDER_WAY, GateProgress


class Luck(NamedTuple):
    """One way that things could go."""

    durations: Sequence[float]  # By job; for one in flight, the time left.
    approval: Callable[[float], float]  # The time left for a gate that has been open so long.
    lag: Callable[[], float]


class Hold(NamedTuple):
    """A gate, or with none an after-stage wait."""

    stage: str
    group: str
    gate: GateProgress | None
    start: float
    end: float


class Play:
    """`finish` is NEVER if some member never gets to start."""

    def __init__(self, work: Work, stages: Sequence[StageWork], luck: Luck) -> None:
        self.work, self.stages, self.luck = work, stages, luck
        self.starts = [NEVER] * len(work.jobs)
        self.ready: dict[tuple[str, str], float] = {}  # By stage and group.
        self.holds: list[Hold] = []
        self.finish = 0.0
        for stage in stages:
            if stage.stage.status.state not in FINISHED and self.finish < NEVER:
                self.finish = self._stage(stage, self.finish)

    def _stage(self, work: StageWork, now: float) -> float:
        stage = work.stage
        now = self._gates(stage.name, "", stage.before, now)
        lanes = []
        for each in work.groups:
            group = each.group
            if not each.is_passed_over:
                ready = self._gates(stage.name, group.name, group.before, now)
                self.ready[stage.name, group.name] = ready
                lanes.append(_Lane(each, ready))
        self._upgrade(lanes, work.concurrency)
        if any(lane.unrestricted or lane.awake or lane.asleep for lane in lanes):
            return NEVER
        for lane in lanes:
            group = lane.work.group
            now = max(now, self._gates(stage.name, group.name, group.after, lane.end))

        # The wait and the after-stage gates run side by side.
        end = self._gates(stage.name, "", stage.after, now)
        if stage.wait and not (stage.wait_status and stage.wait_status.state in FINISHED):
            wait = stage.wait.total_seconds()
            began = self.work.seconds(stage.wait_ends) - wait if stage.wait_ends else now
            self.holds.append(Hold(stage.name, "", None, began, began + wait))
            end = max(end, began + wait)
        return end

    def _gates(self, stage: str, group: str, gates: Sequence[GateProgress], now: float) -> float:
        passed = now
        for gate in gates:
            if gate.status.state in FINISHED:
                continue
            since = gate.status.started_at if gate.status.state in UNDER_WAY else None
            reached = self.work.seconds(since) if since else now
            if opens := gate.gate.opens_after(self.work.moment(min(reached, HORIZON))):
                end = max(now, self.work.seconds(opens))
            else:
                end = now + self.luck.approval(max(0, now - reached))
            self.holds.append(Hold(stage, group, gate, reached, end))
            passed = max(passed, end)
        return passed

    def _upgrade(self, lanes: Sequence[_Lane], free: int) -> None:
        starts, durations, lag = self.starts, self.luck.durations, self.luck.lag
        # An event is a time, a lane, and how many slots it gives back.
        events = [(lane.end, index, 0) for index, lane in enumerate(lanes)]
        for index, lane in enumerate(lanes):
            for job in lane.work.in_flight:
                starts[job] = 0
                events.append((durations[job], index, 1))
                lane.end = max(lane.end, durations[job])
                lane.free -= 1
                free -= 1
        heapify(events)
        turns: deque[int] = deque()  # Groups take the stage's slots in turn.
        freezes_at = thaws_at = -NEVER
        while events:
            now, index, released = heappop(events)
            lane = lanes[index]
            lane.free += released
            free += released
            if not lane.has_turn and lane.free > 0:
                lane.has_turn = True
                turns.append(index)
            if events and events[0][0] == now:
                continue
            if now >= thaws_at:
                freezes_at, thaws_at = self.work.freezes.around(now)
            if now >= freezes_at:
                if not events or events[0][0] > thaws_at:
                    heappush(events, (thaws_at, index, 0))
                continue
            while turns and free > 0:
                index = turns.popleft()
                lane = lanes[index]
                job = lane.take(now, lag)
                if job < 0:
                    lane.has_turn = False
                    if lane.asleep and (wakes := lane.asleep[0][0]) not in (lane.alarm, NEVER):
                        lane.alarm = wakes
                        heappush(events, (wakes, index, 0))
                    continue
                starts[job] = now
                end = now + durations[job]
                heappush(events, (end, index, 1))
                if end > lane.end:
                    lane.end = end
                free -= 1
                lane.free -= 1
                if lane.free > 0:
                    turns.append(index)
                else:
                    lane.has_turn = False


class _Lane:
    """A group in play. Its members queue by window, and a closed window's queue sleeps."""

    __slots__ = ("alarm", "asleep", "awake", "end", "free", "has_turn", "unrestricted", "work")

    def __init__(self, work: GroupWork, ready: float) -> None:
        self.work = work
        self.end = ready
        self.free = work.concurrency
        self.has_turn = False
        self.alarm = -NEVER
        self.unrestricted = work.unrestricted.copy()
        # Both are heaps: by the next job, with when its window closes; and by waking time.
        self.awake = [(jobs[-1], -NEVER, openings, jobs.copy()) for openings, jobs in work.queues]
        self.asleep: list[tuple[float, int, float, Openings, list[int]]] = []

    def take(self, now: float, lag: Callable[[], float]) -> int:
        """The next job, or -1: those with an open window go before those with none."""
        awake, asleep = self.awake, self.asleep
        while asleep and asleep[0][0] <= now:
            heappush(awake, heappop(asleep)[1:])
        while awake:
            job, closes, openings, jobs = heappop(awake)
            if now >= closes:
                opens, closes = openings.around(now)
                if now < opens:
                    heappush(asleep, (opens + lag(), job, closes, openings, jobs))
                    continue
            jobs.pop()
            if jobs:
                heappush(awake, (jobs[-1], closes, openings, jobs))
            return job
        return self.unrestricted.pop() if self.unrestricted else -1
