"""What must hold after any fault. Azure's side of the story is the simulator's request log."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from apps.simulator.app import LoggedRequest
from apps.simulator.wire import Document
from benchmarks.faults.lanes import Action

MINUTE = 60
# It changes nothing and leaves no sign of who asked, so fleetweb asks again when in doubt.
REPEATABLE = {"cluster.evaluate"}
# After these deeds of a colleague, there is nothing left to do.
MOOT = {"run.stop": {"stops", "deletes", "re-creates"}, "run.delete": {"deletes"}}
ADMITS_THE_WRITE = "Azure accepted this|check in Azure whether it took effect"


@dataclass(frozen=True, slots=True)
class Evidence:
    """One lane, after the user's action was accepted and the faults have passed."""

    action: Action
    permitted_at: datetime
    requests: Sequence[LoggedRequest]
    operations: Sequence[Document]
    audit: Sequence[Document]
    in_azure: Collection[str]
    listed: Collection[str]
    # The longest time without a fault for which a run or gate differed from Azure's.
    lag: float
    excuses: Sequence[str] = ()
    deed: str = ""


def violations(evidence: Evidence) -> list[str]:
    checks = (_outcome, _writes, _removals, _audit, _lag)
    return [problem for check in checks for problem in check(evidence)]


def _applied(evidence: Evidence) -> list[LoggedRequest]:
    return [each for each in evidence.requests if each.applied]


def _is_main(request: LoggedRequest, action: Action) -> bool:
    return request.method == action.method and bool(re.search(action.path, request.path, re.I))


def _outcome(evidence: Evidence) -> Iterator[str]:
    action = evidence.action
    applied = any(_is_main(each, action) for each in _applied(evidence))
    ours = [each for each in evidence.operations if each["kind"] == action.kind]
    if not ours:
        yield "lost: the action left no operation"
    for operation in evidence.operations:
        if operation["state"] == "pending":
            yield f"lost: {operation['kind']} is still pending: {operation['error']}"
    for operation in ours:
        state, error = operation["state"], operation["error"]
        if state == "done" and not applied and evidence.deed not in MOOT.get(action.kind, ()):
            yield "done though not applied"
        if state != "failed":
            continue
        if applied and not (evidence.deed and re.search(ADMITS_THE_WRITE, error)):
            yield f"failed though applied: {error}"
        elif not any(re.search(excuse, error) for excuse in evidence.excuses):
            yield f"failed for no true reason: {error}"


def _writes(evidence: Evidence) -> Iterator[str]:
    action, applied = evidence.action, _applied(evidence)
    for write, times in Counter(f"{each.method} {each.path.lower()}" for each in applied).items():
        if times > 1 and action.kind not in REPEATABLE:
            yield f"applied twice: {write}"
    for each in applied:
        write = f"{each.method} {each.path}"
        if not _is_main(each, action) and not (action.also and re.search(action.also, write)):
            yield f"never asked for: {write}"
        elif each.time < evidence.permitted_at:
            yield f"applied without approval: {write}"


def _removals(evidence: Evidence) -> Iterator[str]:
    if evidence.deed == "re-creates" and not any(
        key.endswith("/updateruns/spring") for key in evidence.in_azure
    ):
        yield "wrongly removed from Azure: the colleague's new run"
    for key in sorted({*evidence.in_azure} - {*evidence.listed}):
        yield f"wrongly removed from fleetweb: {key}"


def _audit(evidence: Evidence) -> Iterator[str]:
    logged = Counter((each["action"], each["resource_id"]) for each in evidence.audit)
    due = Counter(
        (action, each["resource_id"].lower())
        for each in evidence.operations
        if each["state"] != "pending"
        for action in (each["kind"], f"{each['kind']}.{each['state']}")
    )
    for entry, times in due.items():
        if logged[entry] != times:
            yield f"audit: {logged[entry]} entries of {entry[0]}, for {times} operations"


def _lag(evidence: Evidence) -> Iterator[str]:
    if evidence.lag > MINUTE:
        yield f"late: a run or gate differed from Azure's for {evidence.lag:.0f} s"
