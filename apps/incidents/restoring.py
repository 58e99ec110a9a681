"""Undoing what a freeze changed, and nothing else. Each restore is tried once."""

from collections.abc import Sequence

from django.db import transaction

from apps.accounts.models import Role, User
from apps.audit import log
from apps.audit.models import Entry
from apps.campaigns.models import State, Step
from apps.fleets.setup import writable
from apps.freezes.models import Freeze
from apps.freezes.selectors import in_force
from apps.incidents import rules
from apps.incidents.models import Hold
from apps.incidents.selectors import list_planned_resumes
from apps.jobs.locking import lock_in_order
from apps.operations import services as operations
from apps.operations.models import Operation
from apps.operations.registry import is_upgrade_trigger
from apps.planning import progress as states
from apps.planning.errors import Refused
from apps.runs import rules as runs
from apps.runs.models import Run
from apps.runs.services import submit_start
from apps.strategies import profiles
from apps.strategies.models import Profile

HALTS = {runs.STOP, runs.DELETE, rules.DISABLE, profiles.DELETE}


def follow(hold: Hold, freezes: Sequence[Freeze]) -> None:
    """Close the hold if its time has come, or if its subject is no longer as we left it."""
    subject = hold.subject
    if hold.stop.is_pending or (
        hold.run and hold.run.state == states.STOPPING and subject.in_azure
    ):
        return
    if hold.run and hold.run.ended_at and not hold.rested_at:
        Hold.objects.filter(pk=hold.pk, rested_at=None).update(rested_at=hold.run.ended_at)
    frozen, active = rules.freeze_over(subject, freezes), rules.is_active(subject)
    # A stop that failed is flagged and not sent again, so its hold stays while the subject moves.
    if not frozen or active != bool(hold.stop.error):
        _close(hold.pk)


@transaction.atomic
def keep_run_stopped(run: Run, *, actor: User, comment: str = "") -> Run:
    """Keep a run that a freeze stopped from resuming by itself."""
    actor.require(Role.OPERATOR, run.key)
    operations.require_writable()
    if not (hold := lock_in_order(list_planned_resumes(run)).first()):
        raise Refused(f"Run {run.name} is not waiting to resume after a freeze.")
    hold.leave(f"{actor} chose to keep it stopped. {comment}".strip())
    subject = f"Keep run {run.name} on {run.fleet.name} stopped after the freeze"
    log.record("run.keep_stopped", actor=actor, subject=subject, key=run.key, reason=comment)
    return run


def is_resume_planned(run: Run) -> bool:
    return Hold.objects.filter(run=run, open=True).exists()


def get_restore_conflict(operation: Operation) -> str | None:
    """A restore may have waited days for approval, and its subject may have changed since."""
    hold = Hold.objects.filter(restore=operation).first() if operation.pk else None
    return why_not_restore(hold) if hold else None


def why_not_restore(hold: Hold) -> str | None:
    if hold.stop.error:
        return "The freeze failed to stop it, so there is nothing to undo."
    if not hold.subject.in_azure:
        return "It was deleted in Azure."
    if not hold.stop.result.get("changed"):
        return "It was not the freeze that stopped it."
    if Entry.objects.filter(action="backup.restore", at__gt=hold.created_at).exists():
        return "fleetweb was restored from a backup, which cannot know who stopped it since."
    for other in rules.operations_since(hold.key, hold.created_at).exclude(pk=hold.stop_id):
        switched_off = other.kind == profiles.EDIT and not is_upgrade_trigger(other)
        if other.kind in HALTS or switched_off:
            return f"{other.actor_name} asked for this meanwhile: {other.summary}."
    if hold.run:
        return _why_not_resume(hold, hold.run)
    changed = hold.subject.etag != hold.stop.result["etag"]
    return "Someone changed it meanwhile." if changed else None


def _why_not_resume(hold: Hold, run: Run) -> str | None:
    if run.state != states.STOPPED:
        return f"It is {run.state}, not Stopped."
    if run.ended_at != hold.rested_at:
        return "Someone started it and stopped it again meanwhile."
    if Step.objects.filter(run=run, campaign__state__in=[State.PAUSED, State.CANCELLED]).exists():
        return "Its campaign is paused or cancelled."
    return None


@transaction.atomic
def _close(hold_id: int) -> None:
    if not (
        hold := Hold.objects.select_for_update(no_key=True).filter(pk=hold_id, open=True).first()
    ):
        return
    subject, reason = hold.subject, f"The freeze “{hold.freeze}” is over."
    try:
        if why := why_not_restore(hold):
            raise Refused(why)
        if rules.freeze_over(subject, in_force()):  # Another has only just begun.
            return
        if hold.profile and operations.pending().filter(key=hold.key, kind=profiles.EDIT).exists():
            return  # The edit enables the profile. If it fails, the restore is submitted then.
        with transaction.atomic():
            hold.restore = (
                _resume(subject, reason) if isinstance(subject, Run) else _enable(subject, reason)
            )
    except Refused as refusal:
        hold.leave(str(refusal))
        what = f"Leave {subject.name} in {subject.fleet.name} as it is"
        log.record("freeze.leave", actor=None, subject=what, key=hold.key, reason=str(refusal))
    else:
        hold.open = False
        hold.save(update_fields=["open", "restore"])


def _resume(run: Run, reason: str) -> Operation:
    """An ordinary start: it checks readiness on fresh data, and waits for any approval."""
    if refusal := runs.why_not_start(run):
        raise Refused(refusal)
    summary = f"Resume run {run.name} on {run.fleet.name} after a freeze"
    return submit_start(run, actor=None, summary=summary, reason=reason)


def _enable(profile: Profile, reason: str) -> Operation:
    body = writable(profile.document)
    body["properties"]["disabled"] = False
    return operations.submit(
        profiles.EDIT,
        profile.arm_id,
        actor=None,
        summary=f"Enable profile {profile.name} in {profile.fleet.name} after a freeze",
        payload={"verb": "put", "body": body, "etag": profile.etag, "same": False},
        reason=reason,
        before={"disabled": True},
        after={"disabled": False},
    )
