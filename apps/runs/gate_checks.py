"""What fleetweb itself knows that bears on a gate."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from apps.approvals.standing import NO_BLOCKER, VERIFIED
from apps.evidence.survey import survey
from apps.planning import outcome, wording
from apps.planning.documents import moment
from apps.planning.health import FAIL, INCONCLUSIVE, PASS, Result
from apps.planning.readiness.summary import summarize_readiness
from apps.runs.models import Gate, Review, Run
from apps.runs.selectors import released_by


def built_in(gate: Gate) -> dict[str, Result]:
    no_blocker = _no_blocker(gate.run, is_fresh=checked_since_opening(gate))
    return {VERIFIED: earlier_stages(gate), NO_BLOCKER: no_blocker}


def run_checks_without_gate(
    run: Run, stage_names: Collection[str | None], *, since: datetime
) -> dict[str, Result]:
    """Judge `run` as a gate would that opened at `since` before the last of `stage_names`."""
    stages = run.progress.stages
    last_index = max((i for i, stage in enumerate(stages) if stage.name in stage_names), default=0)
    earlier_names = [member.name for stage in stages[:last_index] for member in stage.members]
    if not (is_fresh := _is_reviewed_since(run, since)):
        survey({member.cluster_key for member in run.progress.members}).ask_for_reads_since(since)
        Review.request(run.pk)
    return {
        VERIFIED: _check_members_verified(run, earlier_names),
        NO_BLOCKER: _no_blocker(run, is_fresh=is_fresh),
    }


def earlier_stages(gate: Gate) -> Result:
    """Judged on the clusters of the members that come before the gate."""
    return _check_members_verified(gate.run, _members_before(gate))


def _check_members_verified(run: Run, member_names: list[str]) -> Result:
    results = defaultdict(list)
    for name in set(member_names) - set(run.excluded):
        results[run.reviewed.verdicts.get(name, [None])[0]].append(name)
    verified = results.pop(outcome.VERIFIED, [])
    if behind := results.get(outcome.INCOMPLETE):
        return Result(FAIL, f"Short of the target: {wording.some(behind)}.")
    if unsure := [name for names in results.values() for name in names]:
        return Result(INCONCLUSIVE, f"Not yet seen at the target: {wording.some(unsure)}.")
    if not verified:
        return Result(
            INCONCLUSIVE, "No member comes earlier in the run, so nothing has been tried."
        )
    return Result(PASS, f"{wording.count(len(verified), 'earlier member')} seen at the target.")


def earliest_start(gate: Gate) -> datetime | None:
    """When the first cluster would really begin, given waits, windows and freezes."""
    starts = gate.run.reviewed.earliest_starts
    times = (moment(starts.get(member.name)) for member in released_by(gate).members)
    return min(filter(None, times), default=None)


def checked_since_opening(gate: Gate) -> bool:
    return _is_reviewed_since(gate.run, gate.changed_at)


def _is_reviewed_since(run: Run, since: datetime | None) -> bool:
    listed_at = run.reviewed.listed_at
    return bool(listed_at and since and listed_at >= since)


def _no_blocker(run: Run, *, is_fresh: bool) -> Result:
    review = run.reviewed
    return summarize_readiness(review.readiness, review.blockers, is_fresh=is_fresh)


def _members_before(gate: Gate) -> list[str]:
    names: list[str] = []
    for stage in gate.run.progress.stages:
        if stage.name == gate.stage:
            own = [
                each
                for each in stage.groups
                if gate.timing == "After" and gate.group in {"", each.name}
            ]
            return names + [member.name for group in own for member in group.members]
        names += [member.name for member in stage.members]
    return names
