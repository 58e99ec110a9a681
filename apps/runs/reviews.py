"""Keeping each run's readiness, forecast and outcome up to date, in a worker."""

from dataclasses import asdict, replace
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apps.evidence import probes
from apps.evidence.survey import Survey
from apps.jobs.locking import lock_rows, reschedule
from apps.planning import progress as states
from apps.planning.documents import Document
from apps.planning.forecast import Assumptions, Forecast, predict
from apps.planning.outcome import INCOMPLETE, UNVERIFIED, VERIFIED, Outcome, Reading, judge
from apps.planning.versions import NodeImage
from apps.runs import history
from apps.runs.gates import call_ballot
from apps.runs.models import Review, Run
from apps.runs.outlook import Outlook
from apps.runs.selectors import open_gates

SOON, WHILE_ACTIVE, WHILE_UNSETTLED = (timedelta(seconds=each) for each in (2, 30, 300))
WHILE_WINDOWS_COME = timedelta(seconds=8)
# AKS may show the old versions for a moment, so an early "incomplete" is judged again.
SETTLING = timedelta(minutes=5)
FOLLOW_LEFTOVERS = timedelta(days=90)
# A large run changes all the time and is costly to review, so it rests longer.
REST, REST_A_MEMBER = timedelta(seconds=2), timedelta(milliseconds=10)


def perform(review: Review) -> None:
    began = timezone.now()
    # Set first, so that a change made while we work brings the next review forward.
    review.hold(due_at=began + WHILE_UNSETTLED)
    run = Run.objects.select_related("fleet").get(pk=review.run_id)
    if not review.done_at:
        history.catch_up_on(run)
    outlook = Outlook.of_run(run)
    clusters = outlook.survey
    fields: Document = {"findings": [], "forecast": None, "starts": {}}
    again = None
    if run.in_azure and run.state not in states.FINISHED and not _is_old(run):
        fields, again = _look_ahead(run, review, outlook)
    outcome = _judge(run, review, clusters)
    last_end = max(
        filter(None, (m.status.completed_at for m in run.progress.members)), default=None
    )
    if (ended := run.ended_at or last_end) and not clusters.read_since(ended):
        clusters.ask_for_reads_since(ended)
        again = WHILE_ACTIVE if any(each.error for each in clusters.listings) else SOON
    settled = run.outcome == VERIFIED or (
        run.outcome == INCOMPLETE and began > (ended or began) + SETTLING
    )
    if outcome.result == VERIFIED and not settled:  # It may have caught up what others left.
        earlier = Review.objects.filter(open=True, run__fleet=run.fleet).exclude(behind=[])
        reschedule(earlier.exclude(pk=review.pk).filter(due_at__gt=began), due_at=began)
    behind = sorted({*outcome.leftovers, *_excluded_and_behind(run, review, clusters)})
    if not settled:
        fields["verdicts"] = {each.member: [each.result, each.facts] for each in outcome.verdicts}
    with transaction.atomic():
        unchanged = Run.objects.filter(pk=run.pk, digest=run.digest)
        lock_rows(unchanged)  # The run's lock precedes its review's.
        if not settled:
            unchanged.update(outcome=outcome.result or "", leftover_count=len(outcome.leftovers))
        rest = max(REST, REST_A_MEMBER * run.member_count)
        review.release(not_before=timezone.now() + rest, behind=behind, done_at=began, **fields)
        unchanged.update(still_behind=len(outcome.leftovers), blocker_count=len(review.blockers))
        unsettled = (behind or outcome.result == UNVERIFIED) and not _is_old(run)
        untouched = Review.objects.filter(pk=review.pk, due_at=began + WHILE_UNSETTLED)
        if again:
            untouched.update(due_at=began + again)
        elif not unsettled:
            untouched.update(open=False)


def summarise(forecast: Forecast) -> Document:
    """What we keep of a forecast."""
    ends = {
        stage.name: max((slot.end for group in stage.groups for slot in group.slots), default=None)
        for stage in forecast.stages
    }
    kept = ("p50", "p90", "limit", "assumptions", "slow", "windows_unread")
    return {name: getattr(forecast, name) for name in kept} | {"stage_ends": ends}


def _look_ahead(run: Run, review: Review, outlook: Outlook) -> tuple[Document, timedelta]:
    again = WHILE_UNSETTLED
    if run.state in states.MOVING:
        probes.want(outlook.needs)
        again = WHILE_WINDOWS_COME if outlook.forecast.windows_unread else WHILE_ACTIVE
    elif outlook.reads_outstanding:  # Someone asked to check it again.
        again = WHILE_WINDOWS_COME
    for gate_id in open_gates(run.gates.all()).values_list("pk", flat=True):
        call_ballot(gate_id)
    opened = run.gates.present().filter(state=states.PENDING).values_list("changed_at", flat=True)
    if (gate_seen_at := max(filter(None, opened), default=None)) and run.state in states.MOVING:
        outlook.survey.ask_for_reads_since(gate_seen_at)
        if not outlook.survey.read_since(gate_seen_at) and timezone.now() < gate_seen_at + SETTLING:
            again = SOON
    listings = [each.read_at for each in outlook.survey.listings]
    fields = {
        "findings": [asdict(each) for each in outlook.findings],
        "listed_at": min(filter(None, listings), default=None),
        "forecast": summarise(outlook.forecast),
        "starts": {slot.member: slot.start for slot in outlook.forecast.slots},
    }
    if gate_seen_at:
        instant = replace(outlook.rollout, assumptions=Assumptions(None, 0, 0))
        fields["earliest_starts"] = {slot.member: slot.start for slot in predict(instant).slots}
    if run.upgrade_type == states.NODE_IMAGE_ONLY:
        fields["images_before"] = _images_now(run, outlook.survey) | review.images_before
    return fields, again


def _judge(run: Run, review: Review, clusters: Survey) -> Outcome:
    excluded = run.excluded_on_purpose
    intended = {member.name for member in run.progress.members} - set(run.not_due)

    def verdicts(latest: dict[str, dict[str, NodeImage]]) -> Outcome:
        readings = _readings(review, clusters, latest)
        return judge(run.upgrade, run.progress, readings, intended=intended, excluded=excluded)

    outcome = verdicts({})
    if run.upgrade_type != states.NODE_IMAGE_ONLY or run.upgrade.images or _is_old(run):
        return outcome
    # Azure does not say which images were the latest, so the pools in doubt are asked.
    unsure = {each.member for each in outcome.verdicts if each.result == UNVERIFIED}
    keys = {each.cluster_key for each in run.progress.members if each.name in unsure}
    return verdicts(
        probes.latest_images([clusters.clusters[k] for k in keys & clusters.clusters.keys()])
    )


def _excluded_and_behind(run: Run, review: Review, clusters: Survey) -> list[str]:
    """Excluded members stay on the catch-up list until they are seen at the target."""
    if not (excluded := run.excluded_on_purpose) or run.state not in states.ENDED:
        return []
    outcome = judge(run.upgrade, run.progress, _readings(review, clusters, {}), intended=excluded)
    return [each.member for each in outcome.verdicts if each.result in {INCOMPLETE, UNVERIFIED}]


def _readings(
    review: Review, clusters: Survey, latest: dict[str, dict[str, NodeImage]]
) -> dict[str, Reading]:
    def before(key: str) -> dict[str, NodeImage]:
        images = review.images_before.get(key, {})
        return {pool: image for pool, name in images.items() if (image := NodeImage.parse(name))}

    return {
        key: Reading(cluster, clusters.read_at[key], before(key), latest.get(key, {}))
        for key, cluster in clusters.clusters.items()
        if key in clusters.read_at
    }


def _images_now(run: Run, clusters: Survey) -> Document:
    untouched = {states.NOT_STARTED, states.PENDING}
    keys = {each.cluster_key for each in run.progress.members if each.status.state in untouched}
    return {
        key: {pool.name: str(pool.image) for pool in cluster.pools if pool.image}
        for key, cluster in clusters.clusters.items()
        if key in keys
    }


def _is_old(run: Run) -> bool:
    still_since = run.ended_at if run.state in states.ENDED else None
    return bool(still_since and timezone.now() > still_since + FOLLOW_LEFTOVERS)
