"""A worker's turn at a campaign: follow what was launched, launch what is due, and forecast."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from apps.campaigns import approval, following, forecasts, history, launching, selectors, standings
from apps.campaigns.holds import Hold, Wait
from apps.campaigns.models import LAUNCHING, LIVE, UNFINISHED, Campaign, State, Step

BRISK, IDLE = timedelta(seconds=2), timedelta(minutes=10)
FORECAST_LIFE = timedelta(seconds=20)
# For this long after planning, evidence is asked for without anyone checking again.
GATHERING = timedelta(minutes=10)
# A large campaign rests this many times as long as it worked.
REST = 9
# Nothing of these moves, but the estate under them may.
RESTING = (State.DRAFT, State.INCOMPLETE)


def perform(job: Campaign) -> None:
    began = timezone.now()
    # It stays due if we die, and a change made while we work shows as a later time.
    job.hold(due_at=began)
    with transaction.atomic():
        campaign = Campaign.objects.select_for_update(no_key=True).get(pk=job.pk)
        if campaign.state != State.DRAFT:
            _steer(campaign)
    job.hold()
    outstanding, gather = False, began < campaign.planned_at + GATHERING
    current = campaign.forecast_revision == campaign.revision
    recent = campaign.forecast_at and began < campaign.forecast_at + FORECAST_LIFE
    if campaign.state == State.DRAFT or not (current and recent):
        outstanding = forecasts.refresh(campaign.pk, gather=gather)
    now = timezone.now()
    pause = IDLE if campaign.state in RESTING and not outstanding else BRISK
    untouched = Campaign.objects.filter(pk=job.pk, due_at=began)
    untouched.update(due_at=now + max(pause, (now - began) * REST))
    job.release()


def settle(campaign: Campaign) -> None:
    """Bring a locked campaign's buckets and state in line with its steps."""
    standings.refresh(campaign)
    left = set(selectors.unfinished_steps(campaign).values_list("state", flat=True))
    if campaign.state in LAUNCHING and left:
        campaign.state = State.HELD if Step.State.HELD in left else State.RUNNING
    elif campaign.state in (*LIVE, State.INCOMPLETE) and not left:
        end = State.INCOMPLETE if campaign.remaining else State.COMPLETED
        if end != campaign.state:
            campaign.state, campaign.ended_at = end, timezone.now()
            history.record(campaign, end, actor=None, after=campaign.buckets)
    campaign.open = bool(left) or campaign.state in RESTING


def _steer(campaign: Campaign) -> None:
    if (
        campaign.state == State.SCHEDULED
        and campaign.start_at
        and campaign.start_at <= timezone.now()
    ):
        campaign.state = State.RUNNING
    approved = not approval.awaited(campaign)
    may_launch = approved and campaign.state in LAUNCHING and not settings.READ_ONLY
    for lane in selectors.lanes(selectors.unfinished_steps(campaign)):
        for step in lane:
            before = step.state
            _move(campaign, step, may_launch)
            campaign.revision += step.state != before
            if step.state in UNFINISHED:
                break
    settle(campaign)
    campaign.save()


def _move(campaign: Campaign, step: Step, may_launch: bool) -> None:
    try:
        if step.state == Step.State.RUNNING:
            step.state = following.conclude(campaign, step)
            step.save(update_fields=["state"])
        elif step.state == Step.State.PLANNED and may_launch:
            launching.launch(campaign, step)
    except Wait:
        pass
    except Hold as hold:
        if campaign.state == State.CANCELLED:
            step.state = Step.State.DROPPED
        else:
            step.state, step.stuck = Step.State.HELD, hold.members
            step.reason, step.remedy = hold.reason, hold.remedy
            history.record(campaign, "held", actor=None, reason=f"{step}. {hold.reason}")
        step.save(update_fields=["state", "stuck", "reason", "remedy"])
