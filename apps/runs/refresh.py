"""Reading runs and gates from Azure."""

from datetime import datetime
from functools import lru_cache
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Concat
from django.utils import timezone

from apps.approvals.protection import policies_on
from apps.audit import log
from apps.clusters.refresh import hasten_windows
from apps.fleets.models import Fleet
from apps.gateway import azure
from apps.jobs.clock import match_newer
from apps.jobs.locking import lock_in_order, lock_rows
from apps.mirror import readings
from apps.mirror.store import Change, mark_gone, news, read_one, store
from apps.notifications.events import notify
from apps.operations.models import Operation
from apps.planning import progress as states
from apps.planning import reasons
from apps.planning.documents import Document, dig, moment
from apps.planning.ids import ResourceId
from apps.planning.progress import Progress, Status
from apps.planning.strategy import APPROVAL
from apps.planning.timeline import transitions
from apps.runs import history
from apps.runs.models import Gate, Review, Run
from apps.runs.transition_log import record_transitions


def runs(fleet: Fleet) -> None:
    read_at = timezone.now()
    documents = azure.list_in_fleet(fleet.arm_id, "updateRuns")
    _store_runs(fleet, documents, read_at)
    for resource in _unlisted(fleet.runs.all(), documents):
        run(resource)
    gate_states = {
        key: state for document in documents for key, state in _gate_states(document).items()
    }
    stored_states = dict(fleet.gates.present().values_list("key", "state"))
    # A closed gate does not change, so a fleet with only those needs no second request.
    if gate_states != stored_states or states.PENDING in stored_states.values():
        gates(fleet)
    ahead = fleet.runs.present().filter(state__in=states.MOVING | {states.NOT_STARTED})
    for active in ahead.defer("document"):
        hasten_windows(member.cluster_key for member in active.progress.members)


def run(resource: ResourceId) -> Document | None:
    fleet = Fleet.objects.get(key=resource.parent.key)
    document = read_one(Run, resource, lambda found, at: _store_runs(fleet, [found], at))
    ours = Gate.objects.present().filter(run__key=resource.key)
    if document is None:
        with transaction.atomic():
            lock_rows(Run.objects.filter(key=resource.key))
            mark_gone(ours, read_at=timezone.now())
    elif _gate_states(document).items() - set(ours.values_list("key", "state")):
        gates(fleet)
    return document


def gates(fleet: Fleet) -> None:
    read_at = timezone.now()
    documents = azure.list_in_fleet(fleet.arm_id, "gates")
    _store_gates(fleet, documents, read_at)
    for resource in _unlisted(fleet.gates.all(), documents):
        gate(resource)


def gate(resource: ResourceId) -> Document | None:
    fleet = Fleet.objects.get(key=resource.parent.key)
    return read_one(Gate, resource, lambda found, at: _store_gates(fleet, [found], at))


@transaction.atomic
def retire(namesakes: QuerySet[Run]) -> None:
    """Free their names for new runs. They keep their rows and their history."""
    # Changing `key` blocks foreign key checks, so it comes after every other lock.
    for old in lock_in_order(namesakes).only("pk"):
        now = timezone.now()
        Gate.objects.present().filter(run=old).update(gone_at=now)
        Run.objects.present().filter(pk=old.pk).update(gone_at=now)
        Run.objects.filter(pk=old.pk).update(key=Concat("key", Value(f"/was/{old.pk}")))


def _unlisted(rows: QuerySet[Run] | QuerySet[Gate], listing: list[Document]) -> list[ResourceId]:
    """A listing may be stale, so only a read of the resource itself says that it is gone."""
    listed = {str(each.get("id")).lower() for each in listing}
    known = rows.filter(gone_at=None).exclude(changed_at=None).values_list("resource_id", flat=True)
    return [ResourceId(each) for each in known if each.lower() not in listed]


def _store_runs(fleet: Fleet, documents: list[Document], read_at: datetime) -> None:
    if not (documents := news(Run, documents)):
        return
    with transaction.atomic():
        # One writer a fleet, so that no transition is recorded twice.
        _lock_fleet_and_runs(fleet, [str(document.get("id")).lower() for document in documents])
        documents = _without_stale(fleet, documents)
        _retire_recreated(fleet, documents, read_at)
        changes = store(Run, documents, read_at=read_at, links=lambda _: {"fleet_id": fleet.pk})
        for change in changes:
            _record(change, read_at)


def _lock_fleet_and_runs(fleet: Fleet, run_keys: list[str]) -> None:
    lock_rows(Fleet.objects.filter(pk=fleet.pk))
    lock_rows(fleet.runs.filter(key__in=run_keys))


def _without_stale(fleet: Fleet, documents: list[Document]) -> list[Document]:
    """A run never returns to NotStarted, nor gives way to one that had its name before."""
    rows = fleet.runs.exclude(changed_at=None).exclude(created_at=None)
    ours = rows.values_list("resource_id", "key", "created_at", "state")
    keys = {(name.lower(), born): (key, state) for name, key, born, state in ours}

    def is_stale(document: Document) -> bool:
        name = str(document.get("id")).lower()
        born = moment(dig(document, "systemData", "createdAt"))
        key, state = keys.get((name, born), (name, states.NOT_STARTED))
        shown = dig(document, "properties", "status", "status", "state")
        return key != name or shown == states.NOT_STARTED != state

    return [each for each in documents if not is_stale(each)]


def _retire_recreated(fleet: Fleet, documents: list[Document], read_at: datetime) -> None:
    """An edit also renews `createdAt`, but only a run that has not started can be edited."""
    born = {str(each.get("id")).lower(): dig(each, "systemData", "createdAt") for each in documents}
    known = fleet.runs.filter(key__in=born, created_at__isnull=False, changed_at__isnull=False)
    known = known.exclude(match_newer("changed_at", than=read_at))
    settled = known.exclude(state=states.NOT_STARTED, gone_at=None)
    for key, created_at in settled.values_list("key", "created_at"):
        if (reborn := moment(born[key])) and created_at and reborn > created_at:
            retire(Run.objects.filter(key=key))


def _record(change: Change[Run], read_at: datetime) -> None:
    before = Progress.parse(change.before["properties"]) if change.before else None
    Review.request(change.row.pk)
    if not before or before.status.state == states.NOT_STARTED:
        _note_exclusions(change.row)
    found = transitions(before, change.row.progress, seen_at=read_at)
    if not found:
        return
    record_transitions(change.row, found)
    names = {each.name for each in found if each.level == "member"}
    moved = [member for member in change.row.progress.members if member.name in names]
    history.note(change.row, moved, before, seen_at=read_at)
    if before:
        subscriptions = (readings.subscription_key(member.cluster_key) for member in moved)
        readings.request(readings.Kind.CLUSTERS, subscriptions)


def _note_exclusions(run: Run) -> None:
    """Whoever was skipped on request before the start was never meant to be upgraded."""
    if run.state != states.NOT_STARTED and run.started_at:
        early = {
            member.name
            for member in run.progress.members
            if run.reasons[member.name] is reasons.BY_REQUEST
            and (member.status.completed_at or run.started_at) <= run.started_at
        }
        if early:
            Run.objects.filter(pk=run.pk).update(excluded=sorted({*run.excluded, *early}))


def _store_gates(fleet: Fleet, documents: list[Document], read_at: datetime) -> None:
    if changed := news(Gate, documents):
        with transaction.atomic():
            _lock_fleet_and_runs(fleet, [_run_of(document) for document in changed])
            _store_changed_gates(fleet, changed, read_at)


def _store_changed_gates(fleet: Fleet, documents: list[Document], read_at: datetime) -> None:
    run_ids = dict(fleet.runs.present().values_list("key", "pk"))
    closed = set(fleet.gates.present().filter(state=states.COMPLETED).values_list("key", flat=True))

    @lru_cache
    def statuses(run_key: str) -> dict[str, Status]:
        progress = Run.objects.get(pk=run_ids[run_key]).progress
        return {each.key: each.status for each in progress.gates()}

    def links(gate: Document) -> dict[str, Any]:
        status = statuses(_run_of(gate)).get(gate["id"].lower(), Status())
        pending = dig(gate, "properties", "state") == states.PENDING
        return {
            "fleet_id": fleet.pk,
            "run_id": run_ids[_run_of(gate)],
            "opened_at": status.started_at or read_at,
            "closed_at": None if pending else status.completed_at or read_at,
        }

    def reopens(gate: Document) -> bool:
        """Only a stale reply shows a closed gate as pending."""
        return dig(gate, "properties", "state") == states.PENDING and gate["id"].lower() in closed

    # A gate of a run that we have not read yet waits for the next reading.
    placed = [each for each in documents if _run_of(each) in run_ids and not reopens(each)]
    for change in store(Gate, placed, read_at=read_at, links=links):
        if change.row.state == states.PENDING:
            Review.request(change.row.run_id)
        elif change.row.state == states.COMPLETED and change.row.type == APPROVAL:
            _note_outside_approval(change)


def _note_outside_approval(change: Change[Gate]) -> None:
    gate = change.row
    ours = Operation.objects.filter(key=gate.key).filter(
        Q(state="done") | Q(state="pending", sends__gt=0)
    )
    if gate.approved_outside or ours.exists():
        return
    Gate.objects.filter(pk=gate.pk).update(approved_outside=True)
    # History from before we watched the run is marked, but it is no news.
    if change.before or gate.run.sightings.count() > 1:
        subject = f"{str(gate).capitalize()} of run {gate.run.name} was approved directly in Azure"
        log.record(
            "gate.approved_outside",
            actor=gate.modified_by or "someone in Azure",
            subject=subject,
            key=gate.key,
            door=log.AZURE,
        )
        if policies_on(gate.key):
            body = f"By {gate.modified_by or 'someone'}, without the approval policy."
            notify(
                "override",
                dedupe=f"outside:{gate.pk}",
                title=subject,
                body=body,
                path=f"/runs/{gate.run_id}/",
                key=gate.key,
            )


def _run_of(gate: Document) -> str:
    return str(dig(gate, "properties", "target", "id", default="")).lower()


def _gate_states(run: Document) -> dict[str, str]:
    progress = Progress.parse(dig(run, "properties", default={}), members=False)
    return {each.key: each.status.state for each in progress.gates() if each.key}
