"""One sentence that says what a run is waiting for, or how it ended."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime

from apps.planning import progress as states
from apps.planning import reasons, wording
from apps.planning.progress import Progress
from apps.planning.reasons import Reason


def headline(
    progress: Progress, why: Mapping[str, Reason], *, next_window: datetime | None, now: datetime
) -> str:
    tally = Counter(member.status.state for member in progress.members)
    state = progress.status.state
    if state == states.NOT_STARTED:
        return f"Not started: {wording.count(tally[states.NOT_STARTED], 'member')} in the run."
    if state == states.STOPPING:
        flying = tally[states.RUNNING] + tally[states.STOPPING]
        return f"Stopping once {wording.count(flying, 'upgrade')} under way can finish."
    if state in states.UNDER_WAY:
        clauses = [*_waits(progress, Counter(why.values()), next_window, now)]
        clauses += [f"{tally[states.FAILED]} failed"] if tally[states.FAILED] else []
        sentence = "; ".join(clauses) or "Azure is moving to the next step"
        return f"{sentence[0].upper()}{sentence[1:]}."
    if state not in states.ENDED:
        return f"Azure reports the state “{state}”, which fleetweb does not know."
    words = {states.COMPLETED: "upgraded", states.FAILED: "failed", states.SKIPPED: "skipped"}
    parts = [f"{tally[key]} {word}" for key, word in words.items() if tally[key]]
    if left := tally.total() - sum(tally[key] for key in words):
        parts.append(f"{left} not reached")
    opening = "Ended with failures" if state == states.COMPLETED and tally[states.FAILED] else state
    return f"{opening}: {', '.join(parts) or 'no members'}."


def _waits(
    progress: Progress, tally: Counter[Reason], next_window: datetime | None, now: datetime
) -> Iterator[str]:
    if upgrading := tally[reasons.UPGRADING]:
        yield f"{upgrading} upgrading"
    if waiting := tally[reasons.WINDOW]:
        opening = ""
        if next_window:
            opening = (
                f", next {wording.when(next_window, now)}" if next_window > now else ", open now"
            )
        yield f"{waiting} waiting for {'a window' if waiting == 1 else 'windows'}{opening}"
    if waiting := tally[reasons.NOT_IN_REGION]:
        yield f"{waiting} waiting for the release to reach their region"
    if waiting := tally[reasons.HELD]:
        yield f"{waiting} held by Azure"
    approvals = []
    for gate in progress.gates():
        if gate.status.state == states.PENDING:
            reached = gate.status.started_at or now
            if opens := gate.gate.opens_after(reached):
                yield f"scheduled start {wording.when(opens, now)}"
            else:
                approvals.append(reached)
    if approvals:
        age = wording.duration(now - min(approvals))
        yield f"waiting for {wording.count(len(approvals), 'approval')}, {age} old"
    for stage in progress.stages:
        if stage.wait_ends:
            yield f"wait after {stage.name} ends {wording.when(stage.wait_ends, now)}"
