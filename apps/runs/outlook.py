"""Readiness and forecast, for a draft or for a run that exists."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property
from uuid import UUID

from django.utils import timezone

from apps.accounts.models import Role, User
from apps.clusters.refresh import hasten_windows
from apps.clusters.support import calendar
from apps.evidence import evaluation, probes
from apps.evidence.freshness import list_stale_input_findings
from apps.evidence.survey import Survey, facts_of, survey
from apps.fleets.models import Fleet
from apps.fleets.selectors import roster
from apps.freezes.selectors import spans_for
from apps.mirror import readings
from apps.operations import services as operations
from apps.planning import progress as states
from apps.planning import readiness
from apps.planning.forecast import Assumptions, Forecast, Rollout, predict
from apps.planning.placement import Placement, placement_of
from apps.planning.progress import Upgrade
from apps.planning.readiness import Finding, Situation
from apps.planning.readiness.sources import INSIGHTS
from apps.runs import history, rules
from apps.runs.drafts import Draft
from apps.runs.models import Run

RECENT_LISTING = timedelta(seconds=30)
MOST_MINUTES = 60 * 24 * 90  # For any assumption.


@dataclass(frozen=True, slots=True)
class Wishes:
    """What the user adds to the question."""

    start_at: datetime | None = None
    deadline: datetime | None = None
    assumptions: Assumptions = field(default_factory=Assumptions)


@dataclass(frozen=True)
class Outlook:
    """Everything is worked out on first use, from the database alone."""

    fleet: Fleet
    upgrade: Upgrade
    placement: Placement
    excluded: Collection[str]
    wishes: Wishes = field(default_factory=Wishes)
    run: Run | None = None
    # Only some members are due, as in a campaign's step.
    partial: bool = False
    # When a start is being checked: its operation, so that later starts do not count against it.
    operation_id: int | None = None

    @classmethod
    def of_draft(cls, draft: Draft, wishes: Wishes | None = None) -> Outlook:
        placement = draft.placement
        if draft.not_due:
            left_out = tuple(each for each in placement.left_out if each.name not in draft.not_due)
            placement = replace(placement, left_out=left_out)
        question = draft.fleet, draft.upgrade, placement, draft.excluded, wishes or Wishes()
        return cls(*question, partial=bool(draft.not_due))

    @classmethod
    def of_run(
        cls, run: Run, wishes: Wishes | None = None, *, operation_id: int | None = None
    ) -> Outlook:
        placement = placement_of(run.progress, [] if run.not_due else roster(run.fleet))
        wishes = wishes or Wishes()
        wishes = replace(wishes, deadline=wishes.deadline or run.deadline)
        question = run.fleet, run.upgrade, placement, frozenset(run.excluded), wishes
        return cls(*question, run=run, partial=bool(run.not_due), operation_id=operation_id)

    @cached_property
    def survey(self) -> Survey:
        return survey({member.cluster_key for member in self.placement.members})

    @cached_property
    def rollout(self) -> Rollout:
        now, clusters = timezone.now(), self.survey.clusters
        past = history.to_learn_from(self.fleet, clusters.keys(), self.upgrade.type)
        others = facts_of({each.cluster_key for each in past.upgrades} - clusters.keys())
        return Rollout(
            self.upgrade,
            self.run.progress if self.run else self.placement,
            start=max(now, self.wishes.start_at or now),
            clusters=others | clusters,
            catalogues=self.survey.catalogues,
            excluded=self.excluded,
            history=past,
            assumptions=self.wishes.assumptions,
            freezes=spans_for({self.fleet.key, *clusters}, now),
            running_since=history.running_since(self.run) if self.run else {},
        )

    @cached_property
    def forecast(self) -> Forecast:
        return predict(self.rollout)

    @cached_property
    def situation(self) -> Situation:
        members = self.run.progress.members if self.run else []
        flying = {states.RUNNING, states.STOPPING}
        return Situation(
            self.upgrade,
            self.placement,
            timezone.now(),
            self.survey.clusters,
            self.survey.catalogues,
            self.survey.read_at,
            excluded=self.excluded,
            finished={each.name for each in members if self._is_past(each.status.state)},
            upgrading={each.name for each in members if each.status.state in flying},
            start_at=self.wishes.start_at,
            deadline=self.wishes.deadline,
            campaign_step=self.partial,
        )

    @cached_property
    def needs(self) -> readiness.Needs:
        return readiness.needs(self.situation)

    @cached_property
    def findings(self) -> list[Finding]:
        informed = self.situation.informed(
            other_runs=self._other_runs(),
            evidence=probes.evidence_for(self.needs),
            forecast=self.forecast,
            calendar=calendar(),
        )
        found = [each for each in readiness.assess(informed) if not self._is_our_own_work(each)]
        return found + list_stale_input_findings(self.situation, self.fleet.key)

    @property
    def blockers(self) -> list[Finding]:
        """Those that nobody has waived."""
        return readiness.unwaived(self.findings, self.run.waived if self.run else ())

    @property
    def reads_outstanding(self) -> int:
        asked = operations.pending().filter(kind=evaluation.EVALUATE, key__in=self.needs[INSIGHTS])
        return probes.outstanding(self.needs) + asked.count()

    def gather(self, *, anew: bool = False) -> None:
        """Have workers read the evidence that is missing or old. Nothing waits for them."""
        probes.want(self.needs, anew=anew)
        hasten_windows(self.survey.clusters)
        self.survey.freshen(timedelta() if anew else RECENT_LISTING)

    def gather_for(self, user: User, *, anew: bool = False) -> None:
        if user.can(Role.APPROVER, self.fleet.key):  # A viewer cannot start a sync.
            self.gather(anew=anew)

    @property
    def worth_evaluating(self) -> bool:
        """An evaluation answers what is unknown, and clears what has been fixed."""
        return any(each.code == "insight" for each in self.findings)

    def evaluate(self, *, actor: User) -> UUID:
        due = [each for each in self.situation.due if each.cluster.key in self.needs[INSIGHTS]]
        targets = [(each.cluster, each.target) for each in due]
        return evaluation.evaluate(targets, self.upgrade.type, actor=actor, fleet=self.fleet.key)

    def _is_past(self, state: str) -> bool:
        # Only a restart tries a failed member again.
        moving = self.run is not None and self.run.state in states.MOVING
        return state in states.FINISHED or (state == states.FAILED and moving)

    def _other_runs(self) -> dict[str, str]:
        mine = self.run.pk if self.run else 0
        busy = {
            member.name: run.name
            for run in self.fleet.runs.present().filter(state__in=states.MOVING).exclude(pk=mine)
            for member in run.progress.members
            if member.status.state not in states.FINISHED
        }
        starts = operations.pending().filter(
            kind__in=rules.STARTS, key__startswith=f"{self.fleet.key}/"
        )
        if self.operation_id:
            starts = starts.filter(pk__lt=self.operation_id)
        for start in starts:
            if start.payload["run"] != mine:
                busy |= dict.fromkeys(start.payload["plan"]["seats"], start.arm_id.name)
        return busy

    def _is_our_own_work(self, finding: Finding) -> bool:
        """The run and its clusters are read at different times, and may disagree for a moment."""
        if finding.code != "cluster_busy" or not self.run or not finding.read_at:
            return False
        if self.run.state in states.MOVING:
            run_read_at = readings.read_times(readings.Kind.RUN).get(self.run.key)
            return not run_read_at or finding.read_at > run_read_at
        return bool(self.run.ended_at and finding.read_at < self.run.ended_at)
