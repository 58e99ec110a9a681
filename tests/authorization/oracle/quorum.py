"""Whether a write had a policy's votes and health check, or an override."""

from collections import defaultdict
from datetime import timedelta

from tests.authorization.oracle.history import get_parent_id
from tests.authorization.oracle.origins import (
    get_campaign,
    get_subject,
    list_campaign_owners,
    list_origins,
)
from tests.authorization.oracle.state import get_state, parse_stages

CHECK_RESULT_LIFETIME = timedelta(minutes=3)
RUN_REQUESTS = {"run.create", "run.launch", "run.start", "run.edit"}


def get_approval_error(history, upgrade, write, policy_name, *, needs_check):
    """Return why `write` lacks the approval of the policy, or None if it has it."""
    state = get_state(history, write.time)
    if not (policy := state.policies.get(policy_name)):
        return f"{write} predates the policy"
    fleet = _get_fleet(history, state, upgrade)
    voter_count = 0
    for votes, requesters in _list_votes_by_approval(history, upgrade, write):
        if any(vote.is_override for vote in votes):
            return None
        voters = _select_voters(state, policy, fleet, votes, requesters, write.time)
        voter_count = max(voter_count, len(voters))
    if "/gates/" in write.path:
        needs_votes = not policy["automatic"]
    else:
        needs_votes = not policy["approve_start"] or not any(
            _is_campaign_approved(history, origin, policy_name, fleet, write.time)
            for origin in list_origins(history, write)
            if origin.campaign and origin.users
        )
    if needs_votes and voter_count < policy["approvals"]:
        return f"{write} had {voter_count} of {policy['approvals']} valid votes"
    if needs_check and policy["checks"] and not _has_passed_probe(history, write.time):
        return f"{write} had no passing health check"
    return None


def _list_votes_by_approval(history, upgrade, write):
    """Yield the votes of each approval request for `write`, with the users who requested it."""
    subject, requesters = get_subject(write), set()
    votes = [vote for vote in history.votes if vote.subject == subject and vote.time <= write.time]
    is_gate, is_skip = "/gates/" in write.path, write.path.endswith("/skip")
    if is_gate or subject == upgrade.run:
        plan = _get_plan(history, upgrade.run, write.time)
        votes = [vote for vote in votes if _get_plan(history, upgrade.run, vote.time) == plan]
        requesters = _list_run_requesters(history, upgrade.run, write.time)
    if is_skip:
        request_times = {origin.requested_at for origin in list_origins(history, write)}
        votes = [vote for vote in votes if vote.requested_at in request_times]
    elif subject in {upgrade.run, upgrade.cluster}:
        # An approval is for one start.
        earlier_writes = history.list_writes(write.method, write.path, write.time)[:-1]
        votes = [
            vote
            for vote in votes
            if vote.operation_kind in {"run.launch", "run.start", "nexus.upgrade"}
            and not (earlier_writes and vote.requested_at < earlier_writes[-1].time)
        ]
    by_approval = defaultdict(list)
    for vote in votes:
        by_approval[vote.approval_id].append(vote)
    for approval_votes in by_approval.values():
        requested_at = approval_votes[0].requested_at
        yield (
            approval_votes,
            requesters | {r.user for r in history.requests if r.time == requested_at},
        )


def _select_voters(state, policy, fleet, votes, requesters, time):
    return {
        vote.user
        for vote in votes
        if time - vote.time <= timedelta(hours=policy["vote_hours"])
        and not state.users[vote.user]["is_service"]
        and any(state.has_role(vote.user, "approver", key) for key in (fleet, policy["scope"]))
        and (policy["requester_may_approve"] or vote.user not in requesters)
        and (not policy["approvers"] or vote.user in policy["approvers"])
    }


def _is_campaign_approved(history, origin, policy_name, fleet, time):
    """A campaign's approval does not expire. It covers the steps that the voters could see."""
    by_approval = defaultdict(list)
    for vote in history.votes:
        if vote.subject == origin.campaign and origin.requested_at < vote.time <= time:
            by_approval[vote.approval_id].append(vote)
    for votes in by_approval.values():
        approved_at = votes[-1].time
        # It passes at the last vote, or later if the policy was relaxed.
        for moment in (approved_at, time):
            state = get_state(history, moment)
            if not (policy := state.policies.get(policy_name)):
                continue
            requesters = _list_campaign_requesters(history, origin.campaign, approved_at)
            voters = _select_voters(state, policy, fleet, votes, requesters, approved_at)
            if votes[-1].is_override or len(voters) >= policy["approvals"]:
                return True
    return False


def _get_plan(history, run, time):
    """Return the run's stages and the targets that people had skipped just before `time`."""
    definitions = [write for write in history.writes if (write.method, write.path) == ("PUT", run)]
    current = [write for write in definitions if write.time < time] or definitions[:1]
    stages = None
    if current and (strategy := current[-1].properties.get("strategy")):
        stages = parse_stages(strategy)
    elif current and (strategy_id := current[-1].properties.get("updateStrategyId")):
        stages = get_state(history, current[-1].time).strategies[strategy_id.lower()]
    skipped = {
        (target["type"], target["name"])
        for write in history.list_writes("POST", f"{run}/skip", time)
        if write.time < time and list_origins(history, write)
        for target in write.body["targets"]
    }
    return stages, skipped


def _list_run_requesters(history, run, time):
    users = {request.user for request in history.list_requests(RUN_REQUESTS, run, time)}
    campaign = get_campaign(run)
    return users | (_list_campaign_requesters(history, campaign, time) if campaign else set())


def _list_campaign_requesters(history, campaign, time):
    """Return who drafted or re-planned it, and its starter unless it was taken over."""
    authors = {plan.user for plan in history.list_requests({"campaign.plan"}, campaign, time)}
    owners = list_campaign_owners(history, campaign, time)
    return {*authors, *(owners if len(owners) == 1 else ())}


def _get_fleet(history, state, upgrade):
    if upgrade.run:
        return get_parent_id(upgrade.run)
    return state.get_fleet(history.arc_ids[upgrade.cluster]) or upgrade.cluster


def _has_passed_probe(history, time):
    return any(time - CHECK_RESULT_LIFETIME <= probe <= time for probe in history.passed_probes)
