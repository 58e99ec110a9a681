"""Judging a step that was launched. Only the clusters themselves can verify it."""

from collections.abc import Callable
from datetime import timedelta

from django.utils import timezone

from apps.campaigns.holds import REPLAN, Hold, Wait, require_reads
from apps.campaigns.models import Campaign, Step
from apps.campaigns.selectors import catch_ups, still_stuck
from apps.clusters import upgrades
from apps.clusters.models import Cluster
from apps.evidence.survey import survey
from apps.operations.models import Operation
from apps.planning import estate, outcome, wording
from apps.planning import progress as states
from apps.planning.reached import GapKind, has_reached, list_gaps
from apps.runs import rules
from apps.runs.models import NOT_CREATED, Run
from apps.runs.reviews import SETTLING
from apps.runs.selectors import operations_of

# How long a step waits for a member's Scaling or Updating operation to end before it is held.
BUSY_TIMEOUT = timedelta(hours=1)
# Each says whether a stopped run is going to be resumed without anyone's help.
resuming: list[Callable[[Run], bool]] = []


def is_under_way(step: Step) -> bool:
    """Whether Azure is working on the step, or is about to, if only on a second try."""
    if step.run:
        return any(map(is_moving, attempts(step.run)))
    if step.operation_id and step.nexus_cluster:
        pending = upgrades.upgrades_of(step.nexus_cluster).filter(state=Operation.State.PENDING)
        return pending.exists()
    return False


def attempts(run: Run) -> list[Run]:
    """The run and its catch-up runs."""
    return [run, *(each for each in catch_ups([run])[run] if not each.gone_at)]


def was_taken_up(step: Step) -> bool:
    """Whether somebody has seen to a held step, so that all it lacks is to be resumed."""
    return is_under_way(step) or bool(step.stuck and not still_stuck(step))


def is_moving(run: Run) -> bool:
    moving = run.state in states.MOVING and not run.gone_at
    return (
        moving
        or bool(rules.pending_kinds(run) & rules.STARTS)
        or any(each(run) for each in resuming)
    )


def conclude(campaign: Campaign, step: Step) -> Step.State:
    """Returns only if the lane may go on: the step is verified, or all its members are excluded."""
    if is_under_way(step):
        raise Wait
    due = {name: key for name, key in step.members.items() if key not in campaign.exclusions}
    if step.run and rules.STOP in rules.pending_kinds(step.run):
        raise Wait
    if step.run and (refusal := rules.held_back(step.run)):
        raise Hold(refusal, "Then restart the run and resume.")
    if not due:
        return Step.State.DROPPED
    if step.run:
        _verify_run(step, step.run, due)
    else:
        assert step.nexus_cluster
        assert step.operation
        _verify_nexus(step, step.nexus_cluster, step.operation)
    return Step.State.VERIFIED


def survives_replanning(step: Step) -> bool:
    """One that is yet to be judged, or one that somebody rejected."""
    rejected = step.run and rules.held_back(step.run)
    return step.state == Step.State.RUNNING or bool(rejected) or is_under_way(step)


def _verify_run(step: Step, run: Run, due: dict[str, str]) -> None:
    _require_an_end(run)
    ended = run.ended_at or run.changed_at or timezone.now()
    # Someone has looked at this end and chosen to go on.
    accepted = bool(step.released_at and step.released_at > ended)
    last_end = max([ended, *filter(None, (each.ended_at for each in attempts(run)))])
    require_reads(set(due.values()), max(last_end, step.released_at or last_end))
    known = survey(set(due.values()))
    readings = {
        key: outcome.Reading(cluster, known.read_at[key])
        for key, cluster in known.clusters.items()
        if key in known.read_at
    }
    verdicts = outcome.judge(run.upgrade, run.progress, readings, intended=due).verdicts
    short = [each for each in verdicts if each.result != outcome.VERIFIED]
    clean = run.state in states.FINISHED and not run.failed_count
    if short:
        reported = {each.name: each.status.state for each in run.progress.members}
        # AKS may show the old versions for a moment after Azure reports a member done.
        lagging = all(reported.get(each.member) == states.COMPLETED for each in short)
        # A catch-up is refused until the run's own review has found the leftovers.
        unreviewed = run.state in states.FINISHED and rules.why_not_catch_up(run)
        early = timezone.now() < ended + SETTLING
        if early and (unreviewed or (clean and lagging and not accepted)):
            raise Wait
        busy_keys = {key for key, cluster in known.clusters.items() if _is_busy(cluster, run)}
        if all(due[verdict.member] in busy_keys for verdict in short) and (
            timezone.now() < max(last_end, step.released_at or last_end) + BUSY_TIMEOUT
        ):
            raise Wait
        worst = min(short, key=lambda each: reported.get(each.member) != states.FAILED)
        retry = (
            "Catch up from the run's page" if run.state in states.FINISHED else "Restart the run"
        )
        # What Azure says and the first thing found. The run's page has the rest.
        facts = " ".join(worst.facts[:2])
        raise Hold(
            f"Run {run.name} ended as {run.state} with {wording.count(len(short), 'member')} "
            f"not verified on {step.version}. {worst.member}: {facts}",
            f"{retry}, or exclude those members. Then resume.",
            [each.member for each in short],
        )
    if not clean and not accepted:
        raise Hold(
            f"Every member is on {step.version}, but run {run.name} was stopped or had a failure.",
            "Look at the run, and resume if it is safe to go on.",
        )


def _is_busy(cluster: estate.Cluster, run: Run) -> bool:
    """Return whether only an unrelated operation keeps `cluster` from being verified."""
    gaps = list_gaps(cluster, run.upgrade.type, run.upgrade.version)
    return {gap.kind for gap in gaps} == {GapKind.UNCONFIRMED}


def _require_an_end(run: Run) -> None:
    if run.state in states.ENDED:
        return
    failed = operations_of(run).filter(state=Operation.State.FAILED).first()
    why = failed.error if failed else ""
    if run.gone_at or run.state == NOT_CREATED:
        raise Hold(f"Run {run.name} is not in Azure. {why}".strip(), REPLAN)
    raise Hold(
        f"Run {run.name} is {run.state} in Azure. {why}".strip(),
        "Start it from its page, or re-plan. Then resume.",
    )


def _verify_nexus(step: Step, cluster: Cluster, operation: Operation) -> None:
    if operation.state == Operation.State.DONE:  # It is done only once every node has arrived.
        return
    accepted = step.released_at and step.released_at > (operation.finished_at or timezone.now())
    if not (accepted and cluster.facts and has_reached(cluster.facts, step.version)):
        raise Hold(
            f"{cluster.name} is not verified on {step.version}. {operation.error}",
            "Upgrade it from its own page, exclude it, or re-plan. Then resume.",
            step.members,
        )
