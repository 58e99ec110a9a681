"""Who stopped a run and why, according to the audit log."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from apps.audit.models import Entry
from apps.planning import progress as states
from apps.planning.documents import dig
from apps.runs.models import Run
from apps.runs.rules import STOP


class StopCause(StrEnum):
    USER = "user"
    GATE = "gate"
    CAMPAIGN = "campaign"
    INCIDENT = "incident"
    FREEZE = "freeze"
    AZURE = "azure"


STOPPED_STATES = {states.STOPPING, states.STOPPED}
# The default cause for each audit action. An entry's `after.cause` overrides it.
CAUSES_BY_ACTION = {
    STOP: StopCause.USER,
    "run.freeze": StopCause.FREEZE,
    "run.stopped_outside": StopCause.AZURE,
}
SENTENCES = {
    StopCause.USER: "Stopped by {actor}.",
    StopCause.GATE: "Stopped because {actor} rejected a gate.",
    StopCause.CAMPAIGN: "Stopped because {actor} paused or cancelled its campaign.",
    StopCause.INCIDENT: "Stopped because {actor} used Stop everything.",
    StopCause.FREEZE: "Stopped by fleetweb for a freeze.",
    StopCause.AZURE: "Stopped outside fleetweb by {actor}.",
}


@dataclass(frozen=True, slots=True)
class RunStop:
    cause: StopCause
    actor: str
    reason: str
    at: datetime

    @property
    def description(self) -> str:
        sentence = SENTENCES[self.cause].format(actor=self.actor)
        return f"{sentence} Reason: {self.reason}" if self.reason else sentence


def get_stop(run: Run) -> RunStop | None:
    """Return None unless `run` is stopping or stopped and the audit log has the request."""
    if run.state not in STOPPED_STATES:
        return None
    # A deleted run's name, and with it the key, can pass to a later run.
    entries = Entry.objects.filter(
        key=run.resource_id.lower(), action__in=CAUSES_BY_ACTION, topic__in=["", run.topic]
    )
    if run.created_at:
        entries = entries.filter(at__gte=run.created_at)
    if run.gone_at:
        entries = entries.filter(at__lte=run.gone_at)
    if not (entry := entries.order_by("id").last()):
        return None
    cause = StopCause(dig(entry.after, "cause", default=CAUSES_BY_ACTION[entry.action].value))
    return RunStop(cause, entry.actor, entry.reason, entry.at)
