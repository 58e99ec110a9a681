"""The state machine that moves an update run forward whenever something happens to it."""

from datetime import datetime, timedelta
from functools import partial
from random import Random

from apps.planning.windows import Span
from apps.simulator.resources import Resource
from apps.simulator.state import Azure
from apps.simulator.steps import ALWAYS, NEVER, Gate, Group, Member, Run, Stage, Step
from apps.simulator.strategies import scheduled_start
from apps.simulator.upgrade_log import describe_upgrade
from apps.simulator.upgrades import Upgrade
from apps.simulator.wire import Document, compact, problem, stamp

OPENING_SOON = timedelta(hours=4)
OPEN, SOON, NO_WINDOW, CLOSED = range(4)
APPROVER = "dana.okafor@example.com"


class Engine:
    def __init__(self, azure: Azure, run: Run) -> None:
        self.azure, self.run = azure, run

    def advance(self) -> None:
        run = self.run
        if run.step.state != "Running":
            return
        run.touch()
        if not run.halt and all(stage.is_over or self._play(stage) for stage in run.stages):
            run.step.finish(_outcome(run.stages), self.azure.now)
        elif run.halt:
            self._wind_down()

    def reconsider(self) -> None:
        """Look at waiting members again, because a window or the catalogue has changed."""
        for group in self.run.groups():
            group.queue_sorted_until = ALWAYS
            for member in group.queue:
                member.retry_at = ALWAYS
        self.advance()

    def complete(self, step: Step, author: str = "") -> None:
        """End a gate or a wait, unless someone has skipped it meanwhile."""
        if step.is_over:
            return
        step.finish("Completed", self.azure.now)
        if author and isinstance(step, Gate) and step.resource:
            step.resource.sign(author, self.azure.now)
        self.run.touch()
        self.advance()

    def _play(self, stage: Stage) -> bool:
        """Take the stage as far as it can go now, and say whether it is over."""
        stage.state = "Running"
        if not self._passed(stage.before):
            return False
        stage.enter("Running", self.azure.now)
        self._fill(stage, [group for group in stage.groups if self._admit(group)])
        if self.run.halt:
            return False
        for group in stage.groups:
            self._close(group)
        if not all(group.is_over for group in stage.groups):
            return False
        if stage.wait_seconds and stage.wait.state == "NotStarted":
            stage.wait.enter("Running", self.azure.now)
            wait = timedelta(seconds=stage.wait_seconds)
            self.azure.timeline.after(wait, partial(self.complete, stage.wait))
        if self._passed(stage.after) and stage.wait.state != "Running":
            stage.finish(_outcome(stage.groups), self.azure.now)
        return stage.is_over

    def _admit(self, group: Group) -> bool:
        if not group.queue:
            return False
        group.state = "Running"
        if not self._passed(group.before):
            return False
        group.enter("Running", self.azure.now)
        return True

    def _close(self, group: Group) -> None:
        if group.is_over or group.queue or group.running or group.has_failed:
            return
        outcome = _outcome(group.members)
        if outcome == "Skipped":
            for gate in group.gates:
                if not gate.is_over:
                    gate.finish("Skipped", self.azure.now)
        if self._passed(group.after):
            group.finish(outcome, self.azure.now)

    def _wind_down(self) -> None:
        run = self.run
        for group in run.groups():
            if group.started and not group.after:
                self._close(group)
        if any(stage.running for stage in run.stages):
            return
        run.step.finish(run.halt, self.azure.now)
        for member in run.members():
            if member.state == "Pending":
                member.state, member.error, member.message = "Stopped", None, None

    def _passed(self, gates: list[Gate]) -> bool:
        for gate in gates:
            if gate.state == "NotStarted":
                self._reach(gate)
        return all(gate.is_over for gate in gates)

    def _reach(self, gate: Gate) -> None:
        azure, run = self.azure, self.run
        gate.enter("Pending", azure.now)
        schedule = None
        if gate.configuration["type"] == "ScheduledStart":
            schedule = gate.configuration["scheduledStartConfiguration"]
            opens = scheduled_start(schedule, azure.now)
            schedule = {**schedule, "absoluteStartTime": stamp(opens)}
            azure.timeline.at(opens, partial(self.complete, gate))
        elif run.approve_after is not None:
            azure.timeline.after(run.approve_after, partial(self.complete, gate, APPROVER))
        name = azure.guid()
        properties = compact(
            displayName=gate.configuration.get("displayName"),
            gateType=gate.configuration["type"],
            scheduledStartProperties=schedule,
            state="Pending",
            target={"id": run.id, "updateRunProperties": {"name": run.name, **gate.place}},
        )
        gate.resource = Resource(f"{run.fleet_id}/gates/{name}", name, properties)
        if fleet := azure.fleet_of(run):
            fleet.gates[name] = gate.resource

    def _fill(self, stage: Stage, groups: list[Group]) -> None:
        """Hand the stage's free slots to its groups in turn."""
        count = len(stage.groups)
        position = {group: index for index, group in enumerate(stage.groups)}
        groups.sort(key=lambda group: (position[group] - stage.turn) % count)
        while groups and stage.has_room and not self.run.halt:
            group = groups.pop(0)
            if group.has_room and self._start_one(stage, group):
                stage.turn = position[group] + 1
                groups.append(group)

    def _start_one(self, stage: Stage, group: Group) -> bool:
        now = self.azure.now
        if now >= group.queue_sorted_until:
            self._sort(group)
        for member in list(group.queue):
            if member.retry_at <= now:
                self._attempt(stage, group, member)
            if member.state == "Running" or self.run.halt:
                return True
        return False

    def _sort(self, group: Group) -> None:
        ranks = {member: self._rank(member) for member in group.queue}
        group.queue.sort(key=lambda member: (ranks[member][0], member.name))
        group.queue_sorted_until = min((until for _, until in ranks.values()), default=NEVER)

    def _rank(self, member: Member) -> tuple[int, datetime]:
        """The member's priority, and until when it holds."""
        cluster, now = self.azure.clusters.get(member.cluster_id.lower()), self.azure.now
        if not cluster or not (window := cluster.window_for(self.run.target.type)):
            return NO_WINDOW, NEVER
        if not (opening := window.next_opening(now)):
            return CLOSED, NEVER
        if opening.start <= now:
            return OPEN, opening.end
        soon = opening.start - OPENING_SOON
        return (SOON, opening.start) if soon <= now else (CLOSED, soon)

    def _attempt(self, stage: Stage, group: Group, member: Member) -> None:
        azure, run = self.azure, self.run
        member.enter("Pending", azure.now)
        member.error = member.message = None
        fleet, cluster = azure.fleet_of(run), azure.clusters.get(member.cluster_id.lower())
        if "/connectedclusters/" in member.cluster_id.lower():
            return self._skip(group, member, "Update runs do not support Arc-enabled clusters.")
        if not cluster or not fleet or member.name not in fleet.members:
            gone = problem("ResourceNotFound", f'Member "{member.name}" or its cluster is gone.')
            group.queue.remove(member)
            return self._fail(stage, group, member, gone)
        upgrade = Upgrade(azure, cluster, run.target)
        if reason := upgrade.reason_to_skip():
            return self._skip(group, member, reason)
        if missing := upgrade.missing_from_region():
            member.error = missing
            return self._hold(member, missing["message"], NEVER)
        if window := cluster.window_for(run.target.type):
            opening = window.next_opening(azure.now)
            if not opening or opening.start > azure.now:
                return self._hold_for_window(member, opening)
        group.queue.remove(member)
        if refusal := upgrade.refusal():
            return self._fail(stage, group, member, refusal)
        member.state, member.operation_id, member.message = "Running", azure.guid(), upgrade.note()
        stage.running += 1
        group.running += 1
        azure.upgrade_log.append(describe_upgrade(run, stage, group, member, azure.now))
        return upgrade.start(partial(self._upgraded, stage, group, member))

    def _skip(self, group: Group, member: Member, reason: str) -> None:
        group.queue.remove(member)
        member.message = f'skipping member "{member.name}". Skip message: {reason}'
        member.finish("Skipped", self.azure.now)

    def _hold_for_window(self, member: Member, opening: Span | None) -> None:
        if not opening:
            return self._hold(member, "the maintenance window never opens", NEVER)
        options = self.azure.options
        lag = options.window_lag
        if options.random_lag:
            # One poll notices every window of the run that opens at the same moment.
            lag *= Random(f"{self.run.uid} {opening.start}").random()
        reason = f"the maintenance window is closed; it next opens at {stamp(opening.start)}"
        return self._hold(member, reason, opening.start + lag)

    def _hold(self, member: Member, reason: str, until: datetime) -> None:
        member.message = f"set member: {member.name} to Pending: {reason}"
        member.retry_at = until
        if until != NEVER and until not in self.run.alarms:
            self.run.alarms.add(until)
            self.azure.timeline.at(until, self.advance)

    def _upgraded(self, stage: Stage, group: Group, member: Member, error: Document | None) -> None:
        stage.running -= 1
        group.running -= 1
        if error:
            self._fail(stage, group, member, error)
        else:
            member.finish("Completed", self.azure.now)
        self.advance()

    def _fail(self, stage: Stage, group: Group, member: Member, error: Document) -> None:
        member.error, member.message = error, error["message"]
        member.finish("Failed", self.azure.now)
        stage.failures += 1
        group.failures += 1
        if stage.has_failed or group.has_failed:
            self.run.halt = "Failed"
            self.run.step.error = self.run.step.error or error


def reconsider_runs(azure: Azure) -> None:
    for fleet in azure.fleets.values():
        for run in fleet.runs.values():
            if run.step.state == "Running":
                Engine(azure, run).reconsider()


def _outcome(children: list[Stage] | list[Group] | list[Member]) -> str:
    return "Skipped" if all(child.state == "Skipped" for child in children) else "Completed"
