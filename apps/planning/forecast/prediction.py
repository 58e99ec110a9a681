"""The forecast: the run is played through many futures, and their finishes are ranked."""

from dataclasses import dataclass
from datetime import datetime

from apps.planning.forecast import explanation, timeline
from apps.planning.forecast.chance import Futures
from apps.planning.forecast.inputs import Rollout
from apps.planning.forecast.openings import HORIZON
from apps.planning.forecast.scheduler import Play
from apps.planning.forecast.timeline import Slot, StageRow
from apps.planning.forecast.work import Work
from apps.planning.progress import FINISHED

CLOSE_TO_P50 = 0.1


@dataclass(frozen=True, slots=True)
class Forecast:
    p50: datetime | None
    p90: datetime | None
    limit: str  # What limits the finish, or why there is no date.
    assumptions: tuple[str, ...] = ()
    peak: int = 0
    stages: tuple[StageRow, ...] = ()  # A typical schedule.
    slow: tuple[str, ...] = ()  # Running members that are taking unusually long.
    windows_unread: bool = False  # So the finish may be later.
    delays: tuple[tuple[str, float], ...] = ()  # Each cause and its seconds, as behind `limit`.

    @property
    def slots(self) -> list[Slot]:
        return timeline.slots_of(self.stages)


def predict(rollout: Rollout) -> Forecast:
    work = Work(rollout)
    assumptions = tuple(explanation.assumptions(work))
    slow = tuple(
        job.member.name
        for job in work.jobs
        if job.elapsed and job.estimate.unusually_long(job.elapsed)
    )
    if obstacle := work.obstacle():
        return Forecast(None, None, obstacle, assumptions, slow=slow)

    futures = Futures(work)
    typical = middle = late = Play(work, work.stages, futures.typical())
    if typical.finish < HORIZON:
        plays = [Play(work, work.stages, futures.draw(each)) for each in range(futures.count)]
        plays.sort(key=lambda play: play.finish)
        middle, late = plays[futures.rank(0.5)], plays[futures.rank(0.9)]
    if late.finish >= HORIZON:
        return Forecast(None, None, "The run would not finish in 25 years.", assumptions, slow=slow)

    # Average times draw best, unless they just catch or miss a window that most futures do not.
    close = 0 <= middle.finish - typical.finish <= CLOSE_TO_P50 * middle.finish
    stages = timeline.draw(typical if close else middle)
    delays = explanation.sum_delays(stages, rollout)
    status = work.progress.status
    ended = status.completed_at if status.state in FINISHED else None
    return Forecast(
        ended or work.moment(middle.finish),
        ended or work.moment(late.finish),
        explanation.limit(delays),
        assumptions,
        timeline.peak([slot for slot in timeline.slots_of(stages) if slot.end > rollout.start]),
        stages,
        slow,
        any(job.cluster and job.cluster.windows is None for job in work.jobs),
        tuple(delays.items()),
    )
