"""Stopping what a freeze covers, and flagging what gets going in spite of it."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from apps.audit import log
from apps.freezes.models import Freeze
from apps.incidents import rules, writes
from apps.incidents.models import Hold
from apps.notifications.events import notify
from apps.notifications.models import Kind
from apps.operations import services as operations
from apps.operations.models import Operation
from apps.operations.registry import is_upgrade_trigger
from apps.planning import progress as states
from apps.runs.models import Run
from apps.runs.rules import FREEZE, STOP
from apps.runs.selectors import timeline
from apps.runs.services import submit
from apps.strategies.models import Profile


def unattended() -> list[Run | Profile]:
    """The runs under way and enabled profiles that nothing is stopping yet."""
    held = Hold.objects.filter(open=True).values("key")
    stopping = operations.pending().filter(kind__in=[STOP, rules.DISABLE]).values("key")
    runs = Run.objects.filter(state__in=states.UNDER_WAY)
    profiles = Profile.objects.filter(disabled=False).exclude(changed_at=None)
    return [
        subject
        for rows in (runs, profiles)
        for subject in rows.present().exclude(key__in=held).exclude(key__in=stopping)
    ]


@transaction.atomic
def hold_still(subject: Run | Profile, freeze: Freeze) -> None:
    """The stop and the record of it commit together, so a crash leaves both or neither."""
    reason = f"Freeze “{freeze}”"
    hold = Hold(freeze=freeze, key=subject.key)
    if isinstance(subject, Run):
        hold.run = subject
        hold.stop = submit(
            FREEZE,
            subject,
            actor=None,
            summary=f"Stop run {subject.name} on {subject.fleet.name} for a freeze",
            reason=reason,
            before={"state": subject.state},
        )
    else:
        hold.profile = subject
        hold.stop = writes.disable(subject, actor=None, reason=reason, variant="freeze")
    hold.save()
    if _set_going_outside(subject, freeze):
        deed = "started" if hold.run else "enabled"
        _flag(hold, f"was {deed} outside fleetweb in spite of the freeze.")


def _set_going_outside(subject: Run | Profile, freeze: Freeze) -> bool:
    if not (occurrence := freeze.in_force):
        return False
    since = max(freeze.schedule.with_lead(occurrence).start, freeze.scheduled_at)
    began = _under_way_since(subject) if isinstance(subject, Run) else subject.modified_at
    if began is None or began <= since:
        return False
    # One of our own may have gone out just before the freeze took hold.
    ours = rules.operations_since(subject.key, began).exclude(state=Operation.State.FAILED)
    return not any(map(is_upgrade_trigger, ours.filter(held=False, created_at__lte=since)))


def _under_way_since(run: Run) -> datetime | None:
    since = None
    for transition in timeline(run):
        if transition.level == "run":
            if transition.state not in states.UNDER_WAY:
                break
            since = transition.at
    return since


def _flag(hold: Hold, what: str) -> None:
    subject = hold.subject
    text = f"{'Run' if hold.run else 'Profile'} {subject.name} in {subject.fleet.name} {what}"
    hold.breach, hold.breached_at = f"{hold.breach} {text}".strip(), timezone.now()
    hold.save(update_fields=["breach", "breached_at"])
    title = f"Freeze “{hold.freeze}” breached"
    log.record("freeze.breach", actor=None, subject=title, key=hold.key, reason=text)
    notify(
        Kind.FREEZE_BREACH,
        dedupe=f"{hold.pk}:{hold.stop.state}",
        title=title,
        body=text,
        path=hold.freeze.path,
        key=subject.fleet.key,
    )


def flag_failed_stop(operation: Operation) -> None:
    if operation.error and (hold := Hold.objects.filter(stop=operation).first()):
        deed = "stopped" if hold.run else "disabled"
        _flag(hold, f"could not be {deed}. {operation.error}")
