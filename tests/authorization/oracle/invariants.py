"""What must hold for every upgrade that begins. docs/faults.md states the same in prose."""

from dataclasses import dataclass

from tests.authorization.oracle.history import get_name, get_parent_id, is_within
from tests.authorization.oracle.origins import (
    get_initial_write,
    get_subject,
    list_causes,
    list_origins,
    list_stops,
)
from tests.authorization.oracle.quorum import get_approval_error
from tests.authorization.oracle.state import get_policies, get_state, list_freezes


@dataclass(frozen=True)
class Violation:
    invariant: str
    message: str

    def __str__(self):
        return f"{self.invariant}: {self.message}"


def find_violations(history, upgrade):
    prefix = f"{get_name(upgrade.cluster)} began to upgrade at {upgrade.time:%T}, but"
    return [
        Violation(invariant, f"{prefix} {error}.")
        for check in (_check_approval, _check_waits_and_windows, _check_freezes, _check_requesters)
        for invariant, error in check(history, upgrade)
    ]


def _check_approval(history, upgrade):
    initial_write = get_initial_write(history, upgrade)
    approvals, skips = _list_gate_writes(history, upgrade)
    later_writes = [write for write in approvals + skips if write.time > initial_write.time]
    initial_policies = get_policies(history, upgrade.cluster, initial_write.time)
    if later_writes:
        # The start relied on a gate, so an approval of the start does not cover the gate.
        policies = get_policies(history, upgrade.cluster, max(write.time for write in later_writes))
        candidates = approvals + [write for write in skips if write in later_writes]
    else:
        policies = initial_policies
        substitutes = _list_substitutes(history, upgrade, initial_write)
        candidates = [initial_write, *approvals, *substitutes]

    for name in policies | initial_policies:
        errors = []
        if initial_policies.get(name, {}).get("approve_start"):
            errors = [get_approval_error(history, upgrade, initial_write, name, needs_check=False)]
        if name in policies and not any(errors):
            # One of the candidates must have had both the votes and the checks.
            errors = [
                get_approval_error(history, upgrade, write, name, needs_check=True)
                for write in candidates
            ]
        if errors and all(errors):
            invariant = "check" if any("health check" in error for error in errors) else "quorum"
            yield invariant, f"{name} protects it and {'; '.join(errors)}"


def _list_gate_writes(history, upgrade):
    """Return the writes that approved, and those that skipped, the gates before the cluster."""
    gate_ids = {gate.id for gate in upgrade.gates if gate.state == "Completed"}
    skip_times = {gate.ended_at for gate in upgrade.gates if gate.state == "Skipped"}
    skips = history.list_writes("POST", f"{upgrade.run}/skip", upgrade.time)
    approvals = [write for write in history.writes if write.path in gate_ids]
    return approvals, [write for write in skips if write.time in skip_times]


def _list_substitutes(history, upgrade, initial_write):
    """Return the writes after `initial_write` that may have removed the gate indirectly."""
    writes = [write for write in history.writes if initial_write.time < write.time <= upgrade.time]
    # Azure may skip a gate by itself once the members before it are skipped.
    skips = [write for write in writes if upgrade.gates and write.path == f"{upgrade.run}/skip"]
    if initial_write.path != upgrade.profile:
        return skips
    fleet = get_parent_id(upgrade.run)
    collections = (f"{fleet}/members", f"{fleet}/updatestrategies")
    return skips + [write for write in writes if write.path.rpartition("/")[0] in collections]


def _check_waits_and_windows(history, upgrade):
    for write in history.writes:
        is_window = write.path.startswith(f"{upgrade.cluster}/maintenanceconfigurations/")
        # The skip that repeats an earlier one after an edit has that one's approval.
        is_wait = write.time in upgrade.wait_skip_times and not _is_repeated(history, write)
        if (is_window or is_wait) and write.time <= upgrade.time:
            for name in get_policies(history, upgrade.cluster, write.time):
                if error := get_approval_error(history, upgrade, write, name, needs_check=False):
                    yield "quorum", f"{name} protects it and {error}"


def _is_repeated(history, skip):
    earlier_skips = history.list_writes("POST", skip.path, skip.time)[:-1]
    earlier_targets = [target for write in earlier_skips for target in write.body["targets"]]
    return all(target in earlier_targets for target in skip.body["targets"])


def _check_freezes(history, upgrade):
    for write in list_causes(history, upgrade):
        for name in list_freezes(history, upgrade.cluster, write.time):
            yield "freeze", f"{write} was sent during {name}"


def _check_requesters(history, upgrade):
    for write in list_causes(history, upgrade):
        if "/gates/" in write.path:
            if not _has_approver(history, write):
                yield "role", f"{write} had no vote of a user with the approver role"
            continue
        origins = list_origins(history, write)
        errors = [_get_origin_error(history, write, origin) for origin in origins]
        if not origins:
            yield "request", f"nobody requested {write}"
        elif all(errors):
            yield errors[0]


def _has_approver(history, write):
    state = get_state(history, write.time)
    voters = {vote.user for vote in history.votes if vote.subject == write.path}
    scopes = [write.path, *(policy["scope"] for policy in state.policies.values())]
    return any(policy["automatic"] for policy in state.policies.values()) or any(
        state.has_role(user, "approver", scope) for user in voters for scope in scopes
    )


def _get_origin_error(history, write, origin):
    state, subject = get_state(history, write.time), get_subject(write)
    arc_id = history.arc_ids.get(subject)
    fleet = (state.get_fleet(arc_id) or subject) if arc_id else get_parent_id(subject)
    if origin.campaign and not _is_campaign_running(history, origin.campaign, write.time):
        return "pause", f"{write} was sent while {origin.campaign} was not running"
    if origin.users and not any(state.has_role(user, "operator", fleet) for user in origin.users):
        return "role", f"{write} was sent for {origin.users[-1]}, who lacked the operator role"
    for cancel in history.list_requests({"operation.cancel"}, subject, write.time):
        if cancel.data["requested_at"] == origin.requested_at:
            return "stop", f"{write} was sent after {cancel.user} cancelled it"
    is_campaign_launch = origin.campaign and origin.users
    if write.path.endswith("/start") and not is_campaign_launch:
        for stop in list_stops(history, subject, fleet, write.time):
            if stop.time > origin.requested_at:
                return "stop", f"{write} was sent after {stop.user} withdrew it"
    return None


def _is_campaign_running(history, campaign, time):
    is_running, scopes = False, []
    for request in history.requests:
        if request.time > time:
            break
        if request.kind == "incident.create":
            is_running &= not any(is_within(scope, request.subject) for scope in scopes)
        elif request.subject == campaign and request.kind in {"campaign.start", "campaign.resume"}:
            is_running, scopes = True, request.data["scopes"]
        elif request.subject == campaign and request.kind == "campaign.pause":
            is_running = False
    return is_running
