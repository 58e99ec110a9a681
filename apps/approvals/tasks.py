from datetime import timedelta

from celery import shared_task
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from apps.approvals import ballots, checks
from apps.approvals.ballots import list_held_operations
from apps.approvals.models import Ballot, Check
from apps.approvals.standing import Standing
from apps.notifications.events import notify
from apps.notifications.models import Kind
from apps.operations.services import wake_held
from apps.planning.errors import Refused
from apps.planning.health import FAIL

EVERY = timedelta(seconds=30)
# Built-in checks cost nothing, and often wait only for the next read of the clusters.
WHILE_UNSURE = timedelta(seconds=3)


@shared_task
def tick() -> None:
    if not settings.READ_ONLY:
        waiting = Ballot.objects.filter(state=Ballot.State.OPEN).order_by("due_at")
        Ballot.hand_out(waiting, slots=4, to=attend.delay)
        # A worker may have parked an operation in the very instant that its ballot passed.
        passed = Ballot.objects.filter(kind=Ballot.Kind.OPERATION, state=Ballot.State.APPROVED)
        for ballot in passed.filter(closed_at__gt=timezone.now() - WHILE_UNSURE * 2):
            wake_held(list_held_operations(ballot))


@shared_task
def attend(ballot_id: int, lease: str) -> None:
    Ballot.work_on(ballot_id, lease, _attend)


def _attend(job: Ballot) -> None:
    began = timezone.now()
    job.hold(due_at=began + EVERY)
    job.hold(results=_run_checks(job))
    try:
        with transaction.atomic():
            ballot = ballots.revisited(job)
            ballots.settle(ballot)
    except Refused:
        ballot = job  # A freeze or a stop holds it, so it stays open.
    standing = Standing(ballot)
    if ballot.state == Ballot.State.OPEN:
        _announce_waiting(standing)
    if standing.unpassed_check and began < ballot.created_at + EVERY:
        job.hold(due_at=began + WHILE_UNSURE)
    job.release()


def _announce_waiting(standing: Standing) -> None:
    """Announce a request when it first needs a person, and each time that it needs one again."""
    ballot, check = standing.ballot, standing.unpassed_check
    is_gate = ballot.kind == Ballot.Kind.GATE
    if is_gate and not ballot.reopen_count:
        return  # The alerts announce a gate when its run reaches it.
    if not standing.has_quorum:
        title = "Approval needed again" if ballot.reopen_count else "Approval needed"
        body = f"It stands at {standing.count}. {ballot.why}" if ballot.reopen_count else ballot.why
    elif check and check.verdict == FAIL:
        title, body = "Health check failed", f"“{check.name}”: {check.detail}"
    else:
        return
    notify(
        Kind.GATE_WAITING if is_gate else Kind.APPROVAL_WAITING,
        dedupe=f"ballot:{ballot.pk}" + (f":{ballot.reopen_count}" if ballot.reopen_count else ""),
        title=f"{title}: {ballot.summary}",
        body=body,
        path="/approvals/",
        key=ballot.key,
    )


def _run_checks(job: Ballot) -> dict[str, tuple[str, str, str]]:
    if not (names := [check.name for check in Standing(job).checks]):
        return {}
    handler = ballots.owners[job.kind]
    results = handler.built_in_checks(job)
    for check in Check.objects.filter(name__in=names):
        job.hold()
        results[check.name] = checks.run(check, since=handler.get_observation_start(job))
    return {
        name: (*result, timezone.now().isoformat())
        for name, result in results.items()
        if name in names
    }
