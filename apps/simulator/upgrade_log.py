"""The log of when each run began to upgrade each cluster, which outlives the run."""

from dataclasses import dataclass
from datetime import datetime

from apps.simulator.steps import Group, Member, Run, Stage


@dataclass(frozen=True, slots=True)
class LoggedGate:
    # Empty if the run never reached the gate.
    id: str
    state: str
    ended_at: datetime | None


@dataclass(frozen=True, slots=True)
class LoggedUpgrade:
    time: datetime
    cluster_id: str
    run_id: str
    # When the run first started.
    run_started_at: datetime | None
    # The auto-upgrade profile that generated the run, if any.
    profile_id: str = ""
    # The gates after the previous stage, before the member's stage and before its group.
    gates: tuple[LoggedGate, ...] = ()
    # When each skipped wait of an earlier stage was skipped.
    wait_skip_times: tuple[datetime | None, ...] = ()


def describe_upgrade(
    run: Run, stage: Stage, group: Group, member: Member, now: datetime
) -> LoggedUpgrade:
    index = run.stages.index(stage)
    previous_stage_gates = run.stages[index - 1].after if index else []
    gates = tuple(
        LoggedGate(gate.resource.id if gate.resource else "", gate.state, gate.ended)
        for gate in previous_stage_gates + stage.before + group.before
    )
    profile_id = run.properties.get("autoUpgradeProfileId", "")
    waits = (earlier.wait for earlier in run.stages[:index] if earlier.wait_seconds)
    wait_skip_times = tuple(wait.ended for wait in waits if wait.state == "Skipped")
    return LoggedUpgrade(
        now, member.cluster_id, run.id, run.step.started, profile_id, gates, wait_skip_times
    )
