"""Readiness and dates for each step, judged on the versions that the steps before it will leave."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property

from django.db import transaction
from django.utils import timezone

from apps.accounts.models import User
from apps.campaigns import following, plans, selectors, standings
from apps.campaigns.models import Campaign, State, Step
from apps.clusters.upgrades import upgrades_of
from apps.evidence.survey import Survey, survey
from apps.fleets.selectors import roster
from apps.operations.models import Operation
from apps.planning import burndown, wording
from apps.planning.campaign_delays import Delay, explain_finish
from apps.planning.campaign_steps import PER_NEXUS_NODE, nexus_duration
from apps.planning.canary import NO_CANARY
from apps.planning.errors import Refused
from apps.planning.forecast import Forecast
from apps.planning.readiness import BLOCK, UNKNOWN, Finding
from apps.runs.drafts import draft_catch_up
from apps.runs.models import Run
from apps.runs.outlook import Outlook, Wishes
from apps.runs.recheck import recheck_readiness

# True of a cluster now, and no guide to a step whose turn comes later.
PASSING = {"cluster_busy", "overlapping_run"}
NEXUS_P90 = 1.5
QUICK_UP_TO = 2000  # Clusters.
FIELDS = [
    "findings",
    "severities",
    "blockers",
    "expected_start",
    "p50",
    "p90",
    "assumptions",
    "limit",
]


@dataclass(frozen=True)
class Projected(Outlook):
    future: Survey = field(default_factory=lambda: survey(()))

    @cached_property
    def survey(self) -> Survey:
        return self.future


@dataclass
class Chain:
    """One lane's forecast, as far as it has been played. With no date, `limit` says why."""

    p50: datetime | None
    p90: datetime | None
    limit: str = ""
    # By cluster key: when its last step ends.
    arrivals: dict[str, datetime] = field(default_factory=dict)
    lane_name: str = ""
    step_count: int = 0
    delays: list[Delay] = field(default_factory=list)

    def add(self, step: Step, forecast: Forecast) -> None:
        if self.p50 and self.p90:
            step.expected_start, step.limit = self.p50, forecast.limit
            if forecast.p50 and forecast.p90:
                self.step_count += 1
                self.delays += [Delay(*delay, str(step.upgrade)) for delay in forecast.delays]
                ends = {slot.member: slot.end for slot in forecast.slots}
                self.arrivals |= {
                    k: ends.get(name, forecast.p50) for name, k in step.members.items()
                }
                # The step was played from the P50 before it, so that one's margin is added on.
                margin = self.p90 - self.p50
                self.p50, self.p90 = (
                    max(self.p50, forecast.p50),
                    max(self.p50, forecast.p90) + margin,
                )
            else:
                self.p50 = self.p90 = None
                self.limit = f"{step}. {forecast.limit}"
        step.p50, step.p90, step.assumptions = self.p50, self.p90, list(forecast.assumptions)


def refresh(campaign_id: int, *, gather: bool = False, rechecked_by: User | None = None) -> bool:
    """Store a new forecast, and say whether reads that may change it are still to come.

    `gather` asks for the evidence that is missing or old, and `rechecked_by` for all of it.
    """
    campaign, now = Campaign.objects.filter(pk=campaign_id).first(), timezone.now()
    if not campaign:  # A draft can be deleted at any time.
        return False
    start = max(now, campaign.start_at or now)
    steps = list(selectors.unfinished_steps(campaign))
    chains, outlooks = [], []
    for step in steps:
        step.expected_start, step.limit = None, ""
        _note(step, [])
    for lane in selectors.lanes(steps):
        chain = Chain(start, start, lane_name=str(lane[0].fleet or "the Nexus queue"))
        chain.delays.append(
            Delay("the wait for its scheduled start", (start - now).total_seconds())
        )
        chains.append(chain)
        if lane[0].fleet:
            outlooks += _play_fleet(campaign, lane, chain)
        else:
            _play_nexus(lane, chain)
    with transaction.atomic():
        same = Campaign.objects.filter(pk=campaign.pk, revision=campaign.revision)
        if locked := same.select_for_update(no_key=True).first():
            for step in steps:
                step.save(update_fields=FIELDS)
            standings.refresh(locked)
            _summarise(locked, [] if locked.state == State.CANCELLED else chains, start)
    for outlook in outlooks:
        if rechecked_by:
            recheck_readiness(outlook, actor=rechecked_by)
        elif gather:
            outlook.gather()
    listings = (listing for outlook in outlooks for listing in outlook.survey.listings)
    return any(each.lease or each.due_at <= now for each in listings) or any(
        outlook.reads_outstanding for outlook in outlooks
    )


def refresh_if_quick(campaign: Campaign) -> None:
    """A large campaign's forecast is left to the worker that is about to look at it."""
    if campaign.cluster_count <= QUICK_UP_TO:
        refresh(campaign.pk)


def _summarise(campaign: Campaign, chains: list[Chain], start: datetime) -> None:
    undated = next((chain for chain in chains if not chain.p50), None)
    last = undated or max(chains, key=lambda chain: chain.p50 or start, default=Chain(None, None))
    campaign.p50, campaign.limit = last.p50, last.limit
    if last.p50:
        campaign.limit = explain_finish(last.lane_name, last.step_count, last.delays)
    campaign.p90 = max(chain.p90 or start for chain in chains) if last.p50 else None
    left = set(standings.keys_left(campaign))
    arrivals = [at for chain in chains for key, at in chain.arrivals.items() if key in left]
    first = burndown.Point(start, campaign.remaining)
    campaign.expected_line = burndown.expected(first, arrivals) if last.p50 else []
    campaign.forecast_at, campaign.forecast_revision = timezone.now(), campaign.revision
    campaign.save()


def _play_fleet(campaign: Campaign, lane: list[Step], chain: Chain) -> list[Outlook]:
    """Returns the outlooks of the steps that are still to be launched."""
    assert lane[0].fleet
    known = survey({member.cluster_key for member in roster(lane[0].fleet)})
    # Once it has started, being late is no reason to make it later.
    deadline = campaign.deadline if campaign.state == State.DRAFT else None
    outlooks: list[Outlook] = []
    for step in lane:
        if step.run and step.run.in_azure:
            chain.add(step, _rest_of(step, step.run).forecast)
        else:
            try:
                draft = plans.draft_of(step)
            except Refused as change:
                _note(step, [Finding("plan_changed", UNKNOWN, str(change), "Re-plan.")])
                chain.add(step, Forecast(None, None, f"{change} Re-plan it."))
                continue
            asked = Projected.of_draft(draft, Wishes(chain.p50, deadline))
            assert isinstance(asked, Projected)
            outlook = replace(asked, future=replace(known, clusters=dict(known.clusters)))
            chain.add(step, outlook.forecast)
            if not step.launched:
                outlooks.append(outlook)
                now = step is lane[0] and campaign.state != State.SCHEDULED
                findings = [f for f in outlook.findings if now or f.code not in PASSING]
                if blockers := plans.list_canary_blockers(campaign, step, draft, known.clusters):
                    findings = [*blockers, *(f for f in findings if f.code != NO_CANARY)]
                _note(step, findings)
        plans.project(known.clusters, step)
    return outlooks


def _rest_of(step: Step, first: Run) -> Outlook:
    """A step ends with the run that is moving, or else with its latest catch-up."""
    runs = [run for run in following.attempts(first) if run.in_azure or following.is_moving(run)]
    run = max(reversed(runs), key=following.is_moving)
    if run.in_azure:
        return Outlook.of_run(run)
    return Outlook.of_draft(draft_catch_up(first, step.members.keys() - run.excluded))


def _play_nexus(lane: list[Step], chain: Chain) -> None:
    for step in lane:
        cluster, start = step.nexus_cluster, chain.p50
        if not (cluster and cluster.as_nexus and start):
            chain.add(step, Forecast(None, None, "The cluster cannot be read."))
            continue
        done = upgrades_of(cluster).filter(state=Operation.State.DONE)
        past = [end - at for at, end in done.values_list("created_at", "finished_at")[:5] if end]
        length = nexus_duration(cluster.as_nexus, past)
        if step.operation and step.operation.is_pending:
            length = max(timedelta(), length - (timezone.now() - step.operation.created_at))
        basis = (
            "its past upgrades" if past else f"{wording.duration(PER_NEXUS_NODE)} a node, a guess"
        )
        limit, assumed = "Nexus clusters go one at a time.", (f"The duration comes from {basis}.",)
        delays = (("upgrading Nexus clusters one at a time", length.total_seconds()),)
        p50, p90 = start + length, start + length * NEXUS_P90
        chain.add(step, Forecast(p50, p90, limit, assumed, delays=delays))


def _note(step: Step, findings: list[Finding]) -> None:
    names = Finding.__slots__
    step.findings = [{name: getattr(each, name) for name in names} for each in findings]
    step.severities = sorted({each.severity for each in findings})
    step.blockers = [(f.code, f.member, f.id) for f in findings if f.severity == BLOCK]
