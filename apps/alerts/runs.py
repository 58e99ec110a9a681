"""News of runs: stages done, failures, stalls and outcomes."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef

from apps.alerts import owners
from apps.alerts.models import Glance, Watch
from apps.clusters.selectors import next_window
from apps.fleets.models import Fleet
from apps.notifications.events import notify, unannounced
from apps.notifications.models import Kind
from apps.planning import progress as states
from apps.planning import reasons, wording
from apps.planning.documents import dig
from apps.planning.outcome import INCOMPLETE, VERIFIED
from apps.planning.progress import MemberProgress, Status
from apps.planning.reasons import Reason
from apps.runs.models import Run
from apps.runs.reviews import SETTLING
from apps.runs.selectors import headline_of
from apps.runs.stops import get_stop

AGAIN = timedelta(seconds=30)
HELD_TOO_LONG = timedelta(hours=2)
RUNS_A_TICK = 50

SLOW = Reason("slow", "Taking unusually long", "Look for a node that does not drain.")
NO_WINDOW = Reason("no_window", "Waiting for a window that never opens", "Move it, or skip.")


def announce(now: datetime) -> None:
    unwatched = Fleet.objects.filter(alert_watch=None).values_list("pk", flat=True)
    watches = [Watch(fleet_id=pk, since=now) for pk in unwatched]
    Watch.objects.bulk_create(watches, ignore_conflicts=True)

    seen = Glance.objects.filter(
        run=OuterRef("pk"), digest=OuterRef("digest"), outcome=OuterRef("outcome")
    ).exclude(again_at__lte=now)
    begun = Run.objects.filter(
        state__in=states.MOVING | states.ENDED, fleet__alert_watch__isnull=False
    )
    changed = begun.exclude(Exists(seen)).order_by("-changed_at").values_list("pk", flat=True)
    for run in Run.objects.filter(pk__in=list(changed[:RUNS_A_TICK])).select_related(
        "fleet__alert_watch"
    ):
        news = News(run, run.fleet.alert_watch.since, now)
        news.tell()
        # Written last: after a crash we look again, and the events' keys drop the repeats.
        again_at = now + AGAIN if news.may_follow else None
        Glance.objects.update_or_create(
            run=run, defaults={"digest": run.digest, "outcome": run.outcome, "again_at": again_at}
        )


@dataclass(frozen=True, slots=True)
class News:
    run: Run
    since: datetime
    now: datetime

    @property
    def ended_at(self) -> datetime | None:
        """Azure does not always date a stop."""
        if self.run.state not in states.ENDED:
            return None
        times = [self.run.started_at, *(_when(each.status) for each in self.run.progress.members)]
        return self.run.ended_at or max(filter(None, times), default=None)

    @property
    def is_settling(self) -> bool:
        """AKS may show the old versions for a while, so bad news of a finished run waits."""
        doubtful = self.run.state in states.FINISHED and self.run.outcome != VERIFIED
        return bool(doubtful and self.ended_at and self.now < self.ended_at + SETTLING)

    @property
    def is_moving(self) -> bool:
        return self.run.state in states.MOVING and self.run.in_azure

    @property
    def may_follow(self) -> bool:
        return self.is_moving or self.is_settling

    def tell(self) -> None:
        self._stages()
        self._failures()
        if self.is_moving:
            self._stalls()
        if self._is_new(self.ended_at) and not self.is_settling:
            self._outcome()

    def _stages(self) -> None:
        # The outcome speaks for the last stage.
        for stage in self.run.progress.stages[:-1]:
            done = stage.status.state == states.COMPLETED and self._is_new(_when(stage.status))
            if done and unannounced(Kind.STAGE_DONE, [f"{self.run.pk}:{stage.name}"]):
                tally = Counter(each.status.state.lower() for each in stage.members)
                counts = ", ".join(f"{count} {state}" for state, count in sorted(tally.items()))
                failed = " with failures" if tally[states.FAILED.lower()] else ""
                title = f"stage {stage.name} ended{failed}"
                body = f"{self.run.target}. Azure reports its members as: {counts or 'none'}."
                self._send(Kind.STAGE_DONE, stage.name, title, body, stage.members)

    def _failures(self) -> None:
        by_cause = defaultdict(list)
        for member in self.run.progress.members:
            at = _when(member.status) or self.ended_at
            if member.status.state == states.FAILED and self._is_new(at):
                cause = self.run.reasons[member.name]
                # Of a failure that we do not recognise, Azure's code is the cause.
                code = member.status.error_code if cause is reasons.OTHER_FAILURE else ""
                by_cause[cause, code].append(member)
        for (cause, code), members in by_cause.items():
            body = (
                f"Failed so far: {_names(members)}. {cause.action}\n"
                f"Azure says of {members[0].name}: {reasons.azure_message(members[0])[:1000]}"
            )
            self._send(Kind.FAILURE, f"{cause.code}:{code}", cause.title, body, members)
        if (
            self.run.state == states.FAILED
            and not self.run.failed_count
            and self._is_new(self.ended_at)
        ):
            status, members = self.run.progress.status, self.run.progress.members
            title = "Azure failed the run itself"
            self._send(Kind.FAILURE, status.error_code, title, status.error_message, members)

    def _stalls(self) -> None:
        review = self.run.reviewed
        slow = set(dig(review.forecast, "slow", default=[]))
        undated = review.forecast and not review.p50
        stalled = defaultdict(list)
        for stage, _, member in self.run.progress.walk():
            cause = self.run.reasons[member.name]
            began = member.status.started_at or stage.status.started_at or self.now
            if cause is reasons.UPGRADING and member.name in slow:
                stalled[stage.name, SLOW].append(member)
            elif self.now > began + HELD_TOO_LONG and cause in {
                reasons.HELD,
                reasons.NOT_IN_REGION,
            }:
                stalled[stage.name, cause].append(member)
            elif cause is reasons.WINDOW and undated and not self._has_window(member):
                stalled[stage.name, NO_WINDOW].append(member)
        for (name, cause), members in stalled.items():
            body = f"{cause.title}: {_names(members)}. {cause.action}"
            self._send(
                Kind.STALL, f"{name}:{cause.code}", f"stage {name} is stalled", body, members
            )

    def _outcome(self) -> None:
        run = self.run
        result = run.state.lower()
        if run.state in states.FINISHED:
            result = {VERIFIED: "verified", INCOMPLETE: "incomplete"}.get(
                run.outcome, "not verified"
            )
        body = f"{run.target}. {headline_of(run)}"
        if stop := get_stop(run):
            body += f"\n{stop.description}"
        self._send(Kind.OUTCOME, f"{self.ended_at}:{result}", result, body, run.progress.members)

    def _has_window(self, member: MemberProgress) -> bool:
        return bool(next_window([member.cluster_key], self.run.upgrade_type, self.now))

    def _is_new(self, at: datetime | None) -> bool:
        return at is not None and at >= self.since

    def _send(
        self, kind: Kind, dedupe: str, title: str, body: str, members: list[MemberProgress]
    ) -> None:
        notify(
            kind,
            dedupe=f"{self.run.pk}:{dedupe}",
            title=f"{self.run.fleet}/{self.run}: {title}",
            body=body,
            path=f"/runs/{self.run.pk}/",
            key=self.run.key,
            owners=owners.of_members(members),
        )


def _when(status: Status) -> datetime | None:
    return status.completed_at or status.started_at


def _names(members: list[MemberProgress]) -> str:
    return wording.some(each.name for each in members)
