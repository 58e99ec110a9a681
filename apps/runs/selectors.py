from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.accounts.models import User
from apps.approvals.models import Vote
from apps.approvals.selectors import STANDING
from apps.clusters.selectors import next_window
from apps.operations.models import Operation
from apps.planning import progress as states
from apps.planning import reasons, wording
from apps.planning.headline import headline
from apps.planning.outcome import INCOMPLETE, UNVERIFIED, VERIFIED
from apps.planning.progress import MemberProgress
from apps.planning.timeline import Transition
from apps.runs.models import CREATING, NOT_CREATED, Gate, Review, Run


@dataclass(frozen=True, slots=True)
class Release:
    """What opens when a gate does."""

    what: str
    members: list[MemberProgress]


def runs_for(user: User) -> QuerySet[Run]:
    return Run.objects.visible_to(user).select_related("fleet").defer("fleet__document")


def gates_for(user: User) -> QuerySet[Gate]:
    gates = Gate.objects.visible_to(user).select_related("fleet").defer("fleet__document")
    return with_standings(gates).prefetch_related("run__review", "run__waivers")


def with_standings(gates: QuerySet[Gate]) -> QuerySet[Gate]:
    return gates.select_related("ballot").prefetch_related(*(f"ballot__{it}" for it in STANDING))


def open_gates(gates: QuerySet[Gate]) -> QuerySet[Gate]:
    """Azure leaves a gate Pending after its run is over. Those are not offered."""
    live = gates.filter(gone_at=None, run__gone_at=None, run__state__in=states.UNDER_WAY)
    return live.filter(state=states.PENDING).exclude(decision=Gate.Decision.REJECTED)


def live_runs() -> QuerySet[Run]:
    watched = Q(state__in=states.STARTABLE, watched_until__gt=timezone.now())
    return Run.objects.present().filter(Q(state__in=states.MOVING) | watched)


def operations_of(run: Run) -> QuerySet[Operation]:
    return Operation.objects.filter(topic=run.topic).defer("payload")


def list_catch_up_runs(run: Run) -> list[Run]:
    """Return the other catch-up runs of the same original run, oldest first."""
    runs = Run.objects.filter(original_run=run.root_id).exclude(pk=run.pk)
    return list(runs.defer("document").order_by("id"))


def version_of(run: Run) -> str:
    """Changes whenever the run, its gates or the operations on it do."""
    gates = run.gates.values_list("changed_at", "decided_at", "gone_at")
    operations = operations_of(run).values_list("pk", "state", "error")[:5]
    reviewed_at = Review.objects.filter(run=run).values_list("done_at", flat=True).first()
    votes = Vote.objects.filter(ballot__topic=run.topic).count()
    catch_ups = [(other.pk, other.state, other.outcome) for other in list_catch_up_runs(run)]
    related = list(gates), list(operations), catch_ups, run.dismissals.count()
    return repr((run.changed_at, run.gone_at, reviewed_at, votes, related))


def headline_of(run: Run) -> str:
    if run.state in {CREATING, NOT_CREATED}:
        return "Being created in Azure." if run.state == CREATING else "Never created in Azure."
    now, members = timezone.localtime(), run.progress.members
    waiting = [each.cluster_key for each in members if run.reasons[each.name] is reasons.WINDOW]
    opening = next_window(waiting, run.upgrade_type, now) if waiting else None
    sentence = headline(run.progress, run.reasons, next_window=opening, now=now)
    sentence = f"{sentence} {_outcome_of(run)}".strip()
    return f"Deleted from Azure. As last seen: {sentence}" if run.gone_at else sentence


def released_by(gate: Gate) -> Release:
    stages = gate.run.progress.stages
    index = next((i for i, stage in enumerate(stages) if stage.name == gate.stage), len(stages))
    if gate.timing == "Before" and index < len(stages):
        groups = [each for each in stages[index].groups if gate.group in {"", each.name}]
        what = f"group {gate.group}" if gate.group else f"stage {gate.stage}"
        return Release(what, _to_do([member for each in groups for member in each.members]))
    for stage in stages[index + 1 :]:
        if members := _to_do(stage.members):
            return Release(f"stage {stage.name}", members)
    return Release("the end of the run", [])


def still_to_upgrade(run: Run) -> list[MemberProgress]:
    excluded = set(run.excluded)
    return [member for member in _to_do(run.progress.members) if member.name not in excluded]


def timeline(run: Run) -> list[Transition]:
    """Newest first."""
    found = [
        Transition(datetime.fromisoformat(at), *rest)
        for sighting in run.sightings.order_by("id").values_list("transitions", flat=True)
        for at, *rest in sighting
    ]
    return sorted(found, key=lambda transition: transition.at)[::-1]


def search_timeline(run: Run, text: str) -> list[Transition]:
    """Return the transitions whose level, name, state and message have every word of `text`."""
    words = text.lower().split()

    def is_match(row: Transition) -> bool:
        row_text = f"{row.level} {row.name} {row.state} {row.message}".lower()
        return all(word in row_text for word in words)

    return list(filter(is_match, timeline(run)))


def _outcome_of(run: Run) -> str:
    if run.outcome == INCOMPLETE:
        since = "" if run.still_behind else ", since caught up"
        return f"{wording.count(run.leftover_count, 'member')} short of the target{since}."
    return {VERIFIED: "Verified on the clusters.", UNVERIFIED: "Not verified."}.get(run.outcome, "")


def _to_do(members: list[MemberProgress]) -> list[MemberProgress]:
    return [member for member in members if member.status.state not in states.FINISHED]
