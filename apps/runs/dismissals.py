"""Removes an ended run from the overview without changing its outcome."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from apps.accounts.models import User
from apps.audit import log
from apps.operations.services import require_writable
from apps.planning.errors import Invalid
from apps.runs.models import Dismissal, Run
from apps.runs.services import lock


@transaction.atomic
def dismiss_run(run: Run, *, actor: User, reason: str) -> Run:
    run = lock(run, actor, get_dismiss_error)
    require_writable()
    if not reason.strip():
        raise Invalid({"reason": "Say why this run needs no further attention."})
    Dismissal.objects.create(
        run=run,
        outcome=run.outcome,
        run_ended_at=run.ended_at,
        run_digest=run.digest,
        reason=reason,
        dismissed_by=actor.username,
        dismissed_at=timezone.now(),
    )
    log.record(
        "run.dismiss",
        actor=actor,
        subject=f"Dismiss run {run.name} on {run.fleet.name} from the overview",
        key=run.key,
        topic=run.topic,
        reason=reason,
        before={"state": run.state, "outcome": run.outcome},
    )
    return run


def get_dismiss_error(run: Run) -> str | None:
    if not run.is_dismissible:
        return "Only a run that ended unverified or incomplete can be dismissed."
    if dismissal := get_dismissal(run):
        return f"{dismissal.dismissed_by} already dismissed this run."
    return None


def get_dismissal(run: Run) -> Dismissal | None:
    """Return the dismissal that applies to the current end and outcome of `run`."""
    if not run.is_dismissible:
        return None
    return run.dismissals.filter(_match_end(run.outcome, run.ended_at, run.digest)).last()


def exclude_dismissed(runs: QuerySet[Run]) -> QuerySet[Run]:
    same_end = _match_end(OuterRef("outcome"), OuterRef("ended_at"), OuterRef("digest"))
    return runs.exclude(Exists(Dismissal.objects.filter(same_end, run=OuterRef("pk"))))


def _match_end(outcome: object, ended_at: object, digest: object) -> Q:
    """Match by `digest` too, because Azure can report an ended run without an end time."""
    same_time = Q(run_ended_at=ended_at, run_ended_at__isnull=False)
    return Q(outcome=outcome) & (same_time | Q(run_digest=digest))
