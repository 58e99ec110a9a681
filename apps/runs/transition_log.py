"""Stores a run's transitions as its timeline."""

from collections.abc import Sequence
from dataclasses import fields, replace
from operator import attrgetter

from apps.planning.timeline import Transition
from apps.runs.models import Run, Sighting, TimelineMessage
from apps.runs.stops import STOPPED_STATES, get_stop

# `astuple` copies deeply.
_get_field_values = attrgetter(*(field.name for field in fields(Transition)))


def record_transitions(run: Run, transitions: Sequence[Transition]) -> None:
    transitions = [_add_stop_description(run, transition) for transition in transitions]
    Sighting.objects.create(run=run, transitions=list(map(_get_field_values, transitions)))
    by_message = {transition.message: transition for transition in transitions}
    TimelineMessage.objects.bulk_create(
        TimelineMessage(run=run, at=source.at, level=source.level, name=source.name, text=text)
        for text, source in by_message.items()
        if text
    )


def _add_stop_description(run: Run, transition: Transition) -> Transition:
    is_stop = transition.level == "run" and transition.state in STOPPED_STATES
    if is_stop and (stop := get_stop(run)):
        return replace(transition, message=f"{stop.description} {transition.message}".strip())
    return transition
