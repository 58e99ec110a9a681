"""Why each member of a run is where it is, and what a person can do about it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from apps.planning import progress as states
from apps.planning.progress import GroupProgress, MemberProgress, Progress, StageProgress


@dataclass(frozen=True, slots=True)
class Reason:
    code: str
    title: str
    action: str = ""


RESTART = "then restart the run, or catch up if it has completed. Or skip this member."

UPGRADED = Reason("upgraded", "Azure reports it upgraded")
UPGRADING = Reason("upgrading", "Upgrading now", "Stopping the run does not interrupt it.")
EXCLUDED = Reason("excluded", "Excluded at launch", "Upgrade it in a later run.")
NOT_DUE = Reason("not_due", "Not due in this run")
BY_REQUEST = Reason("skipped_by_request", "Skipped on request", "Upgrade it in a later run.")
ALREADY_CURRENT = Reason("already_current", "Already at the target")
SKIPPED = Reason("skipped", "Skipped by Azure", "Read Azure's message, and check its versions.")
WINDOW = Reason(
    "window",
    "Waiting for its maintenance window",
    "Azure starts it up to an hour after the window opens. Wait, move the window, or skip it.",
)
NOT_IN_REGION = Reason(
    "not_in_region",
    "Waiting for the version or image to reach its region",
    "That can take ten working days. Wait, or skip it so that the stage can finish.",
)
HELD = Reason("held", "Held by Azure", "Read Azure's message. Skip it to let the stage finish.")
NOT_STARTED = Reason("not_started", "The run has not started", "Start the run.")
HALTED = Reason("halted", "The run halted before it", "Restart the run.")
GATE = Reason("gate", "Behind a gate", "Approve the gate, or wait for its scheduled time.")
EARLIER_STAGE = Reason("earlier_stage", "Waiting for an earlier stage")
QUEUED = Reason("queued", "Waiting for a free slot in its group or stage")
UNKNOWN = Reason("unknown", "In a state that fleetweb does not know", "Check it in Azure.")
OTHER_FAILURE = Reason("failed", "Upgrade failed", f"Fix what Azure's message names, {RESTART}")

# The first match wins. An eviction refused with "Too Many Requests" is not throttling.
FAILURES = {
    r"disruption ?budget|\bpdb\b|(drain|evict).*too many requests": Reason(
        "disruption_budget",
        "Blocked by a disruption budget",
        f"Relax the PodDisruptionBudget or add replicas, {RESTART}",
    ),
    r"drain": Reason("drain", "A node did not drain", f"Free the pod that holds it, {RESTART}"),
    r"quota": Reason("quota", "Not enough vCPU quota", f"Raise quota or lower surge, {RESTART}"),
    r"subnet": Reason("subnet", "The subnet is full", f"Free addresses or lower surge, {RESTART}"),
    r"allocationfailed": Reason(
        "capacity", "Azure has no capacity for the VM size", f"Wait or change the size, {RESTART}"
    ),
    r"deprecatedapi|deprecated api|removed api": Reason(
        "removed_api", "A removed API is in use", f"Move off it and wait 12 hours, {RESTART}"
    ),
    r"stopped|not (in )?running|power ?state": Reason(
        "cluster_stopped", "The cluster is stopped", f"Start the cluster, {RESTART}"
    ),
    r"in.?progress|another operation|etagmismatch": Reason(
        "cluster_busy", "Another operation was under way", f"Let it finish, {RESTART}"
    ),
    r"throttl|too many requests": Reason(
        "throttled", "Azure throttled the upgrade", f"Wait a few minutes, {RESTART}"
    ),
}


def reasons(
    progress: Progress, excluded: Collection[str] = (), not_due: Collection[str] = ()
) -> dict[str, Reason]:
    left_out = dict.fromkeys(excluded, EXCLUDED) | dict.fromkeys(not_due, NOT_DUE)
    return {
        member.name: _own_reason(member, left_out) or _not_reached(progress, stage, group)
        for stage, group, member in progress.walk()
    }


def azure_message(member: MemberProgress) -> str:
    """What Azure said, without the repeat that its two fields often hold."""
    error = member.status.error_message.strip()
    text = member.message.strip() if error in member.message else f"{error} {member.message}"
    code = member.status.error_code
    return f"{code}: {text.strip()}" if code not in text else text.strip()


def _own_reason(member: MemberProgress, left_out: Mapping[str, Reason]) -> Reason | None:
    match member.status.state:
        case states.NOT_STARTED | states.STOPPED:
            return None
        case states.COMPLETED:
            return UPGRADED
        case states.RUNNING | states.STOPPING:
            return UPGRADING
    text = azure_message(member).lower()
    match member.status.state:
        case states.SKIPPED if member.name in left_out:
            return left_out[member.name]
        case states.SKIPPED if "by request" in text:
            return BY_REQUEST
        case states.SKIPPED:
            return ALREADY_CURRENT if "already at" in text else SKIPPED
        case states.PENDING if "maintenance" in text:
            return WINDOW
        case states.PENDING:
            return NOT_IN_REGION if re.search("not ?available", text) else HELD
        case states.FAILED:
            found = (why for pattern, why in FAILURES.items() if re.search(pattern, text, re.S))
            return next(found, OTHER_FAILURE)
    return UNKNOWN


def _not_reached(progress: Progress, stage: StageProgress, group: GroupProgress) -> Reason:
    if progress.status.state == states.NOT_STARTED:
        return NOT_STARTED
    if progress.status.state not in states.UNDER_WAY:
        return HALTED
    if any(gate.status.state == states.PENDING for gate in stage.before + group.before):
        return GATE
    return EARLIER_STAGE if stage.status.state == states.NOT_STARTED else QUEUED
