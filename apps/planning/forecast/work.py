"""What is left to do in a run, whether it is planned or under way."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from apps.planning.estate import Cluster
from apps.planning.forecast.due import is_aks, is_due, target_in
from apps.planning.forecast.durations import Durations, Estimate, approval_delay, work_began
from apps.planning.forecast.inputs import Rollout
from apps.planning.forecast.openings import NEVER, Openings
from apps.planning.paths import region_of
from apps.planning.placement import progress_of
from apps.planning.progress import (
    FAILED,
    FINISHED,
    NOT_STARTED,
    PENDING,
    RUNNING,
    UNDER_WAY,
    GroupProgress,
    MemberProgress,
    Progress,
    StageProgress,
)
from apps.planning.strategy import MAX_CONCURRENCY
from apps.planning.windows import Window


class Job(NamedTuple):
    """One member's upgrade."""

    member: MemberProgress
    cluster: Cluster | None
    estimate: Estimate
    window: Window | None
    openings: Openings | None
    elapsed: float | None  # Set for an upgrade in flight.


@dataclass(frozen=True, slots=True)
class GroupWork:
    """Jobs are given by their index. A queue lists those of one window, last to go first."""

    group: GroupProgress
    concurrency: int
    in_flight: list[int]
    queues: list[tuple[Openings, list[int]]]
    unrestricted: list[int]

    @property
    def is_passed_over(self) -> bool:
        """Azure skips a group with nothing to upgrade, and its gates with it."""
        state = self.group.status.state
        idle = not (self.in_flight or self.queues or self.unrestricted)
        return state in FINISHED or (idle and state == NOT_STARTED)

    @property
    def jobs(self) -> list[int]:
        queued = (job for _, queue in self.queues for job in queue)
        return sorted([*self.in_flight, *queued, *self.unrestricted])


@dataclass(frozen=True, slots=True)
class StageWork:
    stage: StageProgress
    concurrency: int
    groups: list[GroupWork]


class Work:
    def __init__(self, rollout: Rollout) -> None:
        self.rollout = rollout
        run, given = rollout.run, rollout.assumptions
        self.progress = run if isinstance(run, Progress) else progress_of(run, rollout.excluded)
        self.freezes = Openings(sorted(rollout.freezes), rollout.start)
        self.approval = (
            approval_delay(rollout.history.approvals)
            if given.approval_minutes is None
            else Estimate(given.approval_minutes * 60)
        )
        self.jobs: list[Job] = []
        self._durations = Durations(
            rollout.upgrade.type, rollout.history.upgrades, rollout.clusters
        )
        self._targets = {
            region: target_in(each, rollout.upgrade) for region, each in rollout.catalogues.items()
        }
        self._openings: dict[Window, Openings] = {}
        self.stages = [
            StageWork(
                stage,
                stage.concurrency or MAX_CONCURRENCY,
                [self._group(group) for group in stage.groups],
            )
            for stage in self.progress.stages
        ]

    def seconds(self, moment: datetime) -> float:
        return (moment - self.rollout.start).total_seconds()

    def moment(self, seconds: float) -> datetime:
        return self.rollout.start + timedelta(seconds=seconds)

    def obstacle(self) -> str:
        """Why the run would wait without end, if it would."""
        upgrade, waiting = self.rollout.upgrade, [job for job in self.jobs if job.elapsed is None]
        target = target_in(None, upgrade)
        lacking = {
            key
            for key, each in self.rollout.catalogues.items()
            if target and not each.resolve(target)
        }
        if lacking and (
            regions := {
                job.cluster.location
                for job in waiting
                if job.cluster and region_of(job.cluster) in lacking
            }
        ):
            return f"{target} is not offered in {', '.join(sorted(regions))}."
        for job in waiting:
            name, status = job.member.name, job.member.status
            if status.state == PENDING and status.error_code.endswith("NotAvailable"):
                return f"{name} is waiting for Azure: {status.error_message.strip()}"
            if job.openings and job.openings.around(0)[0] == NEVER:
                return f"The maintenance window of {name} has no opening in sight."
        return ""

    def _group(self, group: GroupProgress) -> GroupWork:
        in_flight: list[int] = []
        queues: dict[Openings | None, list[int]] = defaultdict(list)
        for member in sorted(group.members, key=lambda member: member.name):
            cluster = self.rollout.clusters.get(member.cluster_key)
            if self._is_due(member, cluster):
                job = self._job(member, cluster)
                (queues[job.openings] if job.elapsed is None else in_flight).append(len(self.jobs))
                self.jobs.append(job)
        return GroupWork(
            group,
            group.concurrency or 1,
            in_flight,
            [(openings, jobs[::-1]) for openings, jobs in queues.items() if openings],
            queues[None][::-1],
        )

    def _is_due(self, member: MemberProgress, cluster: Cluster | None) -> bool:
        state, run_state = member.status.state, self.progress.status.state
        if state == RUNNING:
            return True
        # A run that goes on has tolerated the failure. One that halted retries it on restart.
        if (
            state in FINISHED
            or run_state in FINISHED
            or (state == FAILED and run_state in UNDER_WAY)
        ):
            return False
        if member.name in self.rollout.excluded or not is_aks(member.cluster_key, cluster):
            return False
        if not cluster:
            return True
        upgrade = self.rollout.upgrade
        target = self._targets.get(region_of(cluster)) or target_in(None, upgrade)
        return is_due(cluster, upgrade, target, self.rollout.start.date())

    def _job(self, member: MemberProgress, cluster: Cluster | None) -> Job:
        minutes = self.rollout.assumptions.minutes_per_cluster
        estimate = self._durations.of(cluster) if minutes is None else Estimate(minutes * 60)
        window = cluster.window_for(self.rollout.upgrade.type) if cluster else None
        if member.status.state == RUNNING:
            return Job(member, cluster, estimate, window, None, self._elapsed(member, cluster))
        openings = self._openings.get(window) if window else None
        if window and not openings:
            start = self.rollout.start
            openings = self._openings[window] = Openings(window.openings(start), start)
        return Job(member, cluster, estimate, window, openings, None)

    def _elapsed(self, member: MemberProgress, cluster: Cluster | None) -> float:
        seen = self.rollout.running_since.get(member.name)
        started = member.status.started_at or seen
        began = started and work_began(cluster, self.rollout.upgrade.type, started, seen)
        return max(0, -self.seconds(began)) if began else 0
