"""What people can do to a campaign. None of it launches anything: a worker does."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from apps.accounts.models import User
from apps.approvals import ballots
from apps.campaigns import approval, following, forecasts, history, plans, rules, selectors
from apps.campaigns.consent import Consent, leave_out, take_consent
from apps.campaigns.launches import list_pending_launches
from apps.campaigns.models import LIVE, Campaign, Part, State, Step
from apps.campaigns.steering import settle
from apps.clusters.models import Cluster
from apps.fleets.models import Fleet
from apps.fleets.target_versions import require_offered_version
from apps.operations.services import cancel_unsent, require_writable, wake_held
from apps.planning import wording
from apps.planning.errors import Invalid, Refused
from apps.planning.versions import Version
from apps.runs.clearance import Blocked
from apps.runs.rules import why_not_stop
from apps.runs.services import stop_run
from apps.runs.stops import StopCause
from apps.strategies.models import Strategy

# The actions that can move a campaign into a `LIVE` state.
ACTIVATING_ACTIONS = {rules.START, rules.REPLAN}


def create_campaign(
    *,
    actor: User,
    name: str,
    kubernetes_version: str,
    deadline: datetime,
    fleets: Sequence[tuple[Fleet, Strategy | None]],
    nexus_clusters: Collection[Cluster] = (),
    control_planes_first: bool = False,
) -> Campaign:
    require_writable()
    version = Version.parse(kubernetes_version)
    if not version or version.major != 1 or "-" in kubernetes_version:
        raise Invalid({"kubernetes_version": "Give a target version, such as 1.37 or 1.37.1."})
    if not fleets and not nexus_clusters:
        raise Invalid({"fleets": "Choose at least one fleet or Nexus cluster."})
    if len({fleet.pk for fleet, _ in fleets}) < len(fleets):
        raise Invalid({"fleets": "Name each fleet once."})
    _require_future("deadline", deadline)
    with transaction.atomic():
        campaign = Campaign.objects.create(
            name=name,
            kubernetes_version=str(version),
            deadline=deadline,
            control_planes_first=control_planes_first,
            created_by=actor.username,
        )
        Part.objects.bulk_create(Part(campaign=campaign, fleet=f, strategy=s) for f, s in fleets)
        campaign.nexus_clusters.set(nexus_clusters)
        rules.require_operator(actor, campaign)
        plans.make(campaign)
        if not nexus_clusters and not campaign.steps.exists():
            # A Nexus member has versions of its own, and would have been given a step.
            require_offered_version(version, [f for f, _ in fleets], field="kubernetes_version")
        settle(campaign)
        campaign.touch()
        history.record(campaign, "create", actor=actor, after=_outline(campaign))
    forecasts.refresh_if_quick(campaign)
    return campaign


def start(
    campaign: Campaign, *, actor: User, consent: Consent, start_at: datetime | None = None
) -> None:
    rules.require_operator(actor, campaign)
    # Apart from the change itself, so that a refusal leaves the new findings on show.
    forecasts.refresh(campaign.pk)
    with _changing(campaign, actor, rules.START) as campaign:
        if start_at:
            _require_future("start_at", start_at)
        passing = forecasts.PASSING if start_at else ()
        take_consent(campaign, actor, consent, passing)
        steps = list(selectors.unfinished_steps(campaign))
        if not steps:
            raise Refused("This campaign has no step to run. Its list of clusters says why.")
        for step in steps:
            if step.fleet_id:
                plans.draft_of(step)
            if blockers := [f for f in step.unwaived_findings if f.code not in passing]:
                raise Blocked(blockers, f"The step {step} is blocked.")
        campaign.started_by, campaign.start_at = actor, start_at or timezone.now()
        _go_on(campaign, actor)
        history.record(campaign, rules.START, actor=actor, after=_outline(campaign))


def reschedule_campaign(campaign: Campaign, *, actor: User, start_at: datetime | None) -> None:
    """Move a start that is still in the future to `start_at`, or to now if that is None.

    An earlier start withdraws the approvals and votes that were given for the later one.
    """
    with _changing(campaign, actor, rules.RESCHEDULE) as campaign:
        if start_at:
            _require_future("start_at", start_at)
        previous_start, campaign.start_at = campaign.start_at, start_at or timezone.now()
        if previous_start and campaign.start_at < previous_start:
            campaign.edited_by = sorted({*campaign.edited_by, actor.username})
            requests = ballots.live(approval.CAMPAIGN, campaign.pk).select_for_update(no_key=True)
            ballots.withdraw(requests, f"{actor} moved the start earlier.")
        if campaign.state == State.SCHEDULED:
            _go_on(campaign, actor)
        history.record(
            campaign,
            rules.RESCHEDULE,
            actor=actor,
            before={"start_at": previous_start},
            after={"start_at": campaign.start_at},
        )


@transaction.atomic
def delete_draft(campaign: Campaign, *, actor: User) -> None:
    """Delete a campaign that was never started. Its audit entries remain."""
    campaign = _lock_campaign(campaign, actor, rules.DELETE)
    history.record(campaign, rules.DELETE, actor=actor, before=_outline(campaign))
    campaign.delete()


def pause(campaign: Campaign, *, actor: User, stop_runs: bool = False, reason: str = "") -> None:
    with _changing(campaign, actor, rules.PAUSE) as campaign:
        campaign.state = State.PAUSED
        history.record(campaign, rules.PAUSE, actor=actor, reason=reason)
        if stop_runs:
            _stop_runs(campaign, actor, reason)


def resume(campaign: Campaign, *, actor: User, consent: Consent) -> None:
    """A held step is judged again, and is held again if its cause still stands."""
    with _changing(campaign, actor, rules.RESUME) as campaign:
        take_consent(campaign, actor, consent)
        if not (campaign.started_by and rules.may_launch(campaign.started_by, campaign)):
            campaign.started_by = actor
        steps = selectors.unfinished_steps(campaign)
        steps.filter(state=Step.State.PLANNED).update(released_at=None)
        for step in steps.filter(state=Step.State.HELD):
            step.state = Step.State.RUNNING if step.launched else Step.State.PLANNED
            step.released_at, step.reason, step.remedy, step.stuck = timezone.now(), "", "", []
            step.save()
        _go_on(campaign, actor)
        history.record(campaign, rules.RESUME, actor=actor, after=_outline(campaign))


def cancel(campaign: Campaign, *, actor: User, stop_runs: bool = False, reason: str = "") -> None:
    with _changing(campaign, actor, rules.CANCEL) as campaign:
        campaign.state, campaign.ended_at = State.CANCELLED, timezone.now()
        history.record(campaign, rules.CANCEL, actor=actor, reason=reason)
        if stop_runs:
            _stop_runs(campaign, actor, reason)
        why = f"Cancelled, because {actor} cancelled the campaign."
        cancel_unsent(list_pending_launches(campaign), why=why)
        plans.drop(selectors.unfinished_steps(campaign).exclude(state=Step.State.RUNNING))


def replan(
    campaign: Campaign,
    *,
    actor: User,
    deadline: datetime | None = None,
    strategies: Mapping[Fleet, Strategy | None] | None = None,
    include_excluded: bool = False,
) -> None:
    """One that has started is paused, so that nobody's old consent covers the new steps."""
    with _changing(campaign, actor, rules.REPLAN) as campaign:
        if deadline and deadline != campaign.deadline:
            _require_future("deadline", deadline)
            campaign.deadline = deadline
        for fleet, strategy in (strategies or {}).items():
            if not campaign.parts.filter(fleet=fleet).update(strategy=strategy):
                raise Invalid({"fleets": f"{fleet.name} is not in this campaign."})
        if include_excluded:
            campaign.exclusions = {}
        plans.make(campaign)
        if campaign.state != State.DRAFT and selectors.unfinished_steps(campaign).exists():
            if campaign.state not in LIVE and (refusal := rules.why_not_alongside(campaign)):
                raise Refused(refusal)
            campaign.state, campaign.ended_at = State.PAUSED, None
        history.record(campaign, rules.REPLAN, actor=actor, after=_outline(campaign))
    forecasts.refresh_if_quick(campaign)


def recheck(campaign: Campaign, *, actor: User) -> None:
    """Have the evidence read anew. A worker brings the findings in line as it arrives."""
    rules.require_operator(actor, campaign)
    require_writable()
    if refusal := rules.why_not(rules.RECHECK, campaign):
        raise Refused(refusal)
    forecasts.refresh(campaign.pk, rechecked_by=actor)
    Campaign.objects.filter(pk=campaign.pk).update(due_at=timezone.now())


def exclude(
    campaign: Campaign, clusters: Collection[int], *, actor: User, reason: str = ""
) -> None:
    with _changing(campaign, actor, rules.EXCLUDE) as campaign:
        scope = {each.cluster_id: each for each in selectors.scope_of(campaign).values()}
        if strangers := [str(pk) for pk in clusters if pk not in scope]:
            raise Invalid({"clusters": f"Not in this campaign: {wording.some(strangers)}."})
        leave_out(campaign, {(scope[pk].name, scope[pk].key) for pk in clusters}, actor, reason)


@contextmanager
def _changing(campaign: Campaign, actor: User, action: str) -> Iterator[Campaign]:
    with transaction.atomic():
        locked = _lock_campaign(campaign, actor, action)
        if action in {rules.START, rules.REPLAN}:
            locked.edited_by = sorted({*locked.edited_by, actor.username})
        yield locked
        settle(locked)
        locked.touch()
        wake_held(list_pending_launches(locked))
        approval.awaited(locked)  # So that the answer already says what it waits for.


def _lock_campaign(campaign: Campaign, actor: User, action: str) -> Campaign:
    """Lock and reload `campaign`, and check that `actor` may perform `action` on it."""
    rules.require_operator(actor, campaign)
    require_writable()
    if action in ACTIVATING_ACTIONS:
        # Serializes the check for other live campaigns with that of any campaign sharing a fleet.
        fleets = Fleet.objects.filter(pk__in=campaign.parts.values("fleet")).order_by("pk")
        list(fleets.select_for_update(no_key=True).values_list("pk"))
    locked = Campaign.objects.select_for_update(no_key=True).filter(pk=campaign.pk).first()
    if not locked:
        raise Refused(f"The campaign {campaign.name} was deleted.")
    if refusal := rules.why_not(action, locked):
        raise Refused(refusal)
    return locked


def _go_on(campaign: Campaign, actor: User) -> None:
    if names := rules.out_of_reach(actor, campaign):
        raise PermissionDenied(f"This needs the operator role on {wording.some(names)}.")
    if refusal := rules.why_not_alongside(campaign):
        raise Refused(refusal)
    later = campaign.start_at and campaign.start_at > timezone.now()
    campaign.state = State.SCHEDULED if later else State.RUNNING


def _stop_runs(campaign: Campaign, actor: User, reason: str) -> None:
    for step in selectors.unfinished_steps(campaign):
        for run in following.attempts(step.run) if step.run else ():
            if not why_not_stop(run):
                stop_run(run, actor=actor, reason=reason, cause=StopCause.CAMPAIGN)


def _require_future(field: str, at: datetime) -> None:
    if at <= timezone.now():
        raise Invalid({field: "Give a time in the future."})


def _outline(campaign: Campaign) -> dict[str, object]:
    steps = selectors.unfinished_steps(campaign)
    return {
        "kubernetes_version": campaign.kubernetes_version,
        "deadline": campaign.deadline.isoformat(),
        "launches_as": str(campaign.started_by or ""),
        "steps": [{"step": str(step), "members": sorted(step.members)} for step in steps],
    }
