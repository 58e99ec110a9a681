"""Which writes led to an upgrade, and which requests may have caused each write."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from tests.authorization.oracle.history import get_name, get_parent_id, is_within
from tests.authorization.oracle.state import get_state

EPOCH = datetime.min.replace(tzinfo=UTC)
CAMPAIGN_RUN = re.compile(r"(campaign-\d+)-step-(\d+)")


@dataclass(frozen=True)
class Origin:
    """A possible cause of a write. A restore after a freeze has no `users`."""

    requested_at: datetime
    # The write is made in the name of one of them.
    users: tuple[str, ...] = ()
    campaign: str = ""


def get_initial_write(history, upgrade):
    """Return the last start of the run, the profile's last version, or the Nexus write."""
    if not upgrade.run:
        return history.list_writes("PATCH", upgrade.cluster, upgrade.time)[-1]
    deletions = history.list_writes("DELETE", upgrade.run, upgrade.time)
    starts = history.list_writes("POST", f"{upgrade.run}/start", upgrade.time)
    if starts and not (deletions and deletions[-1].time > starts[-1].time):
        return starts[-1]
    # A run goes on after its profile is disabled.
    versions = history.list_writes("PUT", upgrade.profile, upgrade.time)
    created_at = upgrade.started_at or upgrade.time
    return [write for write in versions if write.time <= created_at][-1]


def list_causes(history, upgrade):
    """Return the initial write, and the run's gate approvals and skips since then."""
    initial_write = get_initial_write(history, upgrade)
    run_gates = {vote.subject for vote in history.votes if vote.run == upgrade.run}
    run_gates |= {gate.id for gate in upgrade.gates}
    return [initial_write] + [
        write
        for write in history.writes
        if max(initial_write.time, upgrade.started_at or EPOCH) < write.time <= upgrade.time
        and upgrade.run
        and (write.path == f"{upgrade.run}/skip" or write.path in run_gates)
    ]


def get_subject(write):
    """Return the ID of the resource that `write` acts on."""
    return write.path.removesuffix("/start").removesuffix("/skip")


def list_origins(history, write):
    """A write that is identical for several requests has several origins."""
    subject = get_subject(write)
    if write.path.endswith("/skip"):
        return [
            Origin(request.time, (request.user,))
            for request in history.list_requests({"run.skip"}, subject, write.time)
            if all(target in request.data["targets"] for target in write.body["targets"])
        ]
    earlier_writes = history.list_writes(write.method, write.path, write.time)[:-1]
    since = earlier_writes[-1].time if earlier_writes else EPOCH
    if write.path.endswith("/start"):
        return _list_start_origins(history, write, since)
    if "/autoupgradeprofiles/" in subject:
        requests = history.list_requests({"profile.enable"}, subject, write.time)
        origins = [Origin(request.time, (request.user,)) for request in requests]
        was_disabled = earlier_writes and earlier_writes[-1].properties.get("disabled")
        return origins + ([Origin(since)] if was_disabled and _had_freeze(history, since) else [])
    requests = history.list_requests({"nexus.upgrade"}, subject, write.time)
    origins = [
        Origin(request.time, (request.user,)) for request in requests[-1:] if request.time > since
    ]
    return origins + [
        _get_campaign_origin(history, plan, write.time)
        for plan in history.list_requests({"campaign.plan"}, None, write.time)
        if plan.data["nexus_step_ids"]
    ]


def list_campaign_owners(history, campaign, time):
    """Return its starter, then each operator who took it over by resuming it."""
    owners = []
    for request in history.list_requests({"campaign.start", "campaign.resume"}, campaign, time):
        state = get_state(history, request.time)
        scopes = request.data["scopes"]
        if not (owners and all(state.has_role(owners[-1], "operator", scope) for scope in scopes)):
            owners.append(request.user)
    return owners


def get_campaign(run):
    match = CAMPAIGN_RUN.fullmatch(get_name(run))
    return match[1] if match else ""


def list_stops(history, resource_id, fleet, time):
    """Return the requests that stop `resource_id`, including Stop everything."""
    incidents = history.list_requests({"incident.create"}, None, time)
    return history.list_requests({"run.stop"}, resource_id, time) + [
        incident for incident in incidents if is_within(fleet, incident.subject)
    ]


def _list_start_origins(history, write, since):
    run = get_subject(write)
    requests = history.list_requests({"run.launch", "run.start"}, run, write.time)
    origins = [
        Origin(request.time, (request.user,)) for request in requests[-1:] if request.time > since
    ]
    match = CAMPAIGN_RUN.fullmatch(get_name(run))
    if match and since == EPOCH and not requests:
        plans = history.list_requests({"campaign.plan"}, match[1], write.time)
        plan = next(plan for plan in plans if int(match[2]) in plan.data["step_ids"])
        origins.append(_get_campaign_origin(history, plan, write.time))
    # The profile or an earlier start ran it, then a freeze stopped it.
    stops = history.list_writes("POST", f"{run}/stop", write.time)
    if stops and stops[-1].time > since and _had_freeze(history, stops[-1].time):
        user_stops = list_stops(history, run, get_parent_id(run), stops[-1].time)
        user_stops += history.list_requests({"run.keep_stopped"}, run, write.time)
        if not any(request.time > since for request in user_stops):
            origins.append(Origin(stops[-1].time, campaign=get_campaign(run)))
    return origins


def _get_campaign_origin(history, plan, time):
    owners = list_campaign_owners(history, plan.subject, time)
    return Origin(plan.time, tuple(owners), plan.subject)


def _had_freeze(history, time):
    freezes = history.list_requests({"freeze.create"}, None, time)
    return any(freeze.data["effective_at"] <= time for freeze in freezes)
