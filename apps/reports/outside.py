"""Recording what a sync shows to have changed, when nothing that we sent explains it."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from apps.audit import log
from apps.audit.differences import differences
from apps.fleets import rules as fleets
from apps.fleets.models import Fleet, Member
from apps.fleets.pairs import own_labels
from apps.fleets.setup import Setup, writable
from apps.incidents.rules import DISABLE
from apps.mirror import readings
from apps.mirror.models import Reading, Resource, Subscription
from apps.mirror.store import Change, Event, observers
from apps.operations.models import Operation
from apps.planning import progress as states
from apps.planning.documents import Document, dig
from apps.runs import rules as runs
from apps.runs.models import Run
from apps.runs.profile_runs import GENERATE
from apps.runs.rules import FREEZE
from apps.strategies import profiles
from apps.strategies import writes as strategies
from apps.strategies.models import Profile, Strategy

SOMEONE = "someone in Azure"
STARTED, STOPPED = "started", "stopped"
# How long a write that Azure accepted, but did not show in time, may still turn up.
LATE = timedelta(minutes=10)

# The kinds of operation that can cause each event.
CAUSES: dict[str, set[str]] = {
    Event.CREATED: {
        *(fleets.CREATE, fleets.JOIN, strategies.CREATE, profiles.CREATE),
        *(runs.CREATE, runs.LAUNCH),
    },
    # Azure fills in defaults while it creates and starts things.
    Event.EDITED: {
        *(fleets.CREATE, fleets.EDIT, fleets.JOIN, fleets.ASSIGN, strategies.EDIT, profiles.EDIT),
        *(runs.EDIT, runs.LAUNCH, runs.START, DISABLE),
    },
    Event.DELETED: {fleets.DELETE, fleets.LEAVE, strategies.DELETE, profiles.DELETE, runs.DELETE},
    STARTED: {runs.LAUNCH, runs.START},
    STOPPED: {runs.STOP, FREEZE},
}


def _fleet_settings(document: Document) -> Document:
    return asdict(Setup.of(document))


def _member_settings(document: Document) -> Document:
    properties = dig(document, "properties", default={})
    return {
        "cluster": dig(properties, "clusterResourceId", default="").lower(),
        "group": dig(properties, "group"),
        "labels": own_labels(dig(properties, "labels", default={})),
    }


def _settings(document: Document) -> Document:
    properties: Document = writable(document)["properties"]
    ids = {
        name: str(text).lower() for name, text in properties.items() if name.endswith("Id") and text
    }
    return properties | ids


# For each model: the reading that lists it, and the fields that people set.
WATCHED: dict[type[Resource], tuple[Reading.Kind, Callable[[Document], Document]]] = {
    Fleet: (Reading.Kind.FLEETS, _fleet_settings),
    Member: (Reading.Kind.MEMBERS, _member_settings),
    Strategy: (Reading.Kind.MEMBERS, _settings),
    Profile: (Reading.Kind.MEMBERS, _settings),
    Run: (Reading.Kind.RUNS, _settings),
}


def in_flight(keys: Iterable[str]) -> set[tuple[str, str]]:
    """The key and kind of each write that has gone out and may show now.

    An operation is done only once its result is stored, so a finished one explains nothing.
    """
    sent = Q(state=Operation.State.PENDING, sends__gt=0)
    late = Q(state=Operation.State.FAILED, accepted=True, finished_at__gt=timezone.now() - LATE)
    return set(Operation.objects.filter(sent | late, key__in=keys).values_list("key", "kind"))


def author(change: Change[Any]) -> str:
    """Azure's last modifier is this change's author only if that record changed with it."""
    fresh = dig(change.before, "systemData") != dig(change.row.document, "systemData")
    return (change.row.modified_by if fresh else "") or SOMEONE


def _observe(changes: list[Change[Any]]) -> None:
    news = [(change, *each) for change in _watched(changes) for each in _events(change)]
    if not news:
        return
    ours = in_flight({key for change, *_ in news for key in _targets(change.row)})
    for change, event, before, after in news:
        row = change.row
        if not _explained(row, event, ours):
            noun = row._meta.model_name
            home = "" if isinstance(row, Fleet) else f" in {row.arm_id.parent.name}"
            log.record(
                f"{noun}.{event}_outside",
                actor=author(change),
                subject=f"{noun.capitalize()} {row.name}{home} was {event} directly in Azure",
                key=row.key,
                topic=row.topic if isinstance(row, Run) else "",
                door=log.AZURE,
                before=before,
                after=after,
            )


def _watched(changes: list[Change[Any]]) -> list[Change[Any]]:
    """Without what a first read found, and without what only went along with its parent."""
    events, parents = {each.event for each in changes}, {_parent(each.row) for each in changes}
    kind, _ = WATCHED[type(changes[0].row)]
    watched = {Event.EDITED: parents}
    if Event.CREATED in events:
        read = Reading.objects.filter(kind=kind, key__in=parents).exclude(read_at=None)
        watched[Event.CREATED] = set(read.values_list("key", flat=True))
    if Event.DELETED in events:
        homes = {readings.subscription_key(key) for key in parents}
        dropped = Subscription.objects.filter(key__in=homes).exclude(gone_at=None).exists()
        gone = Fleet.objects.filter(key__in=parents).exclude(gone_at=None)
        watched[Event.DELETED] = (
            set() if dropped else parents - set(gone.values_list("key", flat=True))
        )
    return [each for each in changes if _parent(each.row) in watched[each.event]]


def _events(change: Change[Any]) -> Iterator[tuple[str, Document | None, Document | None]]:
    _, settings = WATCHED[type(change.row)]
    created, after = change.event == Event.CREATED, settings(change.row.document)
    if change.event == Event.DELETED:
        yield Event.DELETED, after, None
        return
    if created:
        yield Event.CREATED, None, after
    elif differences(before := settings(change.before), after):
        yield Event.EDITED, before, after
    if isinstance(change.row, Run):
        earlier = states.Status.parse(dig(change.before, "properties", "status", default={}))
        was = states.NOT_STARTED if created else earlier.state
        for event in _commands(was, change.row):
            yield event, {"state": was}, {"state": change.row.state}


def _commands(was: str, run: Run) -> Iterator[str]:
    """What someone must have asked for, to take a run from one state to the other."""
    halted = {states.STOPPING, states.STOPPED}
    # A run also ends, with no start, when all that is left of it is skipped.
    worked = run.state not in states.FINISHED or states.COMPLETED in run.tally
    if was in states.STARTABLE and run.state not in {was, states.UNKNOWN} and worked:
        yield STARTED
    if was not in halted and run.state in halted:
        yield STOPPED


def _explained(row: Resource, event: str, ours: Collection[tuple[str, str]]) -> bool:
    own, parent, *profile = _targets(row)
    aimed = {(own, kind) for kind in CAUSES[event]}
    if event == Event.DELETED:
        aimed.add((parent, fleets.DELETE))
    elif event in {Event.CREATED, Event.EDITED}:
        aimed.update((key, GENERATE) for key in profile)
    return not aimed.isdisjoint(ours)


def _targets(row: Resource) -> list[str]:
    """Where an operation that changes the row may be aimed: at it, its parent or its profile."""
    return [row.key, _parent(row), *([row.profile_key] if isinstance(row, Run) else [])]


def _parent(row: Resource) -> str:
    return readings.subscription_key(row.key) if isinstance(row, Fleet) else row.arm_id.parent.key


observers.update({(model, "document"): _observe for model in WATCHED})
