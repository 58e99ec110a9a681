"""The forecast made at launch, beside what happened."""

from dataclasses import dataclass
from datetime import datetime

from apps.planning import progress as states
from apps.planning import wording
from apps.planning.documents import moment
from apps.planning.progress import StageProgress
from apps.runs.models import Run


@dataclass(frozen=True, slots=True)
class Hindsight:
    p50: datetime | None
    p90: datetime | None
    ended_at: datetime | None
    # For each stage: when its last upgrade was expected to end, and when it did.
    stages: list[tuple[str, datetime | None, datetime | None]]

    @property
    def comparison(self) -> str:
        if not (self.ended_at and self.p50 and self.p90):
            return ""
        side = "after" if self.ended_at > self.p50 else "before"
        within = "within" if self.ended_at <= self.p90 else "past"
        return f"{wording.duration(abs(self.ended_at - self.p50))} {side} P50, {within} P90"


def hindsight(run: Run) -> Hindsight | None:
    if not (kept := run.reviewed.launch_forecast):
        return None
    return Hindsight(
        moment(kept["p50"]),
        moment(kept["p90"]),
        run.ended_at if run.state in states.FINISHED else None,
        [
            (stage.name, moment(kept["stage_ends"].get(stage.name)), _last_upgrade(stage))
            for stage in run.progress.stages
        ],
    )


def _last_upgrade(stage: StageProgress) -> datetime | None:
    ends = [
        each.status.completed_at for each in stage.members if each.status.state != states.SKIPPED
    ]
    return max(filter(None, ends), default=None) if all(ends) else None
