"""Gates that wait for a person."""

from collections import defaultdict
from datetime import datetime, timedelta

from django.db.models import QuerySet

from apps.alerts import owners
from apps.clusters.models import Cluster
from apps.notifications.events import notify, unannounced
from apps.notifications.models import Kind
from apps.planning import wording
from apps.planning.forecast.chance import MAX_LAG
from apps.planning.progress import MemberProgress
from apps.planning.strategy import SCHEDULED_START
from apps.planning.windows import name_for
from apps.runs.models import Gate
from apps.runs.selectors import open_gates, released_by

# Windows are mostly at night, so the first reminder comes a day ahead.
LEADS = (timedelta(hours=3), timedelta(hours=24))
JUST_ANNOUNCED = timedelta(minutes=15)


def announce(now: datetime) -> None:
    found = {f"{pk}:{opened}": pk for pk, opened in _waiting().values_list("pk", "opened_at")}
    for dedupe in unannounced(Kind.GATE_WAITING, found):
        gate = Gate.objects.select_related("run", "fleet").get(pk=found[dedupe])
        release = released_by(gate)
        size = f" ({wording.count(len(release.members), 'member')})" if release.members else ""
        since = wording.when(gate.opened_at or now, now)
        body = f"{gate.run.target}. Waiting since {since}. Approving releases {release.what}{size}."
        _tell(Kind.GATE_WAITING, gate, dedupe, "waits for approval", body, release.members)


def remind(now: datetime) -> None:
    for gate in (
        _waiting().filter(opened_at__lt=now - JUST_ANNOUNCED).select_related("run", "fleet")
    ):
        chances = _last_chances(gate, now)
        if (last := min(chances, default=None)) is None or last > now + LEADS[-1]:
            continue
        lead = next(each for each in LEADS if last <= now + each)
        # Clusters have many different windows. One reminder speaks for those of a day.
        members = [each for at in chances if at.date() == last.date() for each in chances[at]]
        body = (
            f"Approve by {wording.when(last, now)}, or clusters will wait for a later maintenance "
            f"window: {wording.some(each.name for each in members)}."
        )
        dedupe = f"{gate.pk}:{last.date()}:{lead}"
        _tell(Kind.GATE_REMINDER, gate, dedupe, "is about to cost a window", body, members)


def _waiting() -> QuerySet[Gate]:
    return open_gates(Gate.objects.filter(decision="").exclude(type=SCHEDULED_START))


def _last_chances(gate: Gate, now: datetime) -> dict[datetime, list[MemberProgress]]:
    """Fleet may take an hour to notice an open window, so its last hour cannot be counted on."""
    members = {each.cluster_key: each for each in released_by(gate).members}
    name, lag = name_for(gate.run.upgrade_type).lower(), timedelta(seconds=MAX_LAG)
    sharing = defaultdict(list)
    for cluster in Cluster.objects.filter(key__in=members).only("key", "windows"):
        if window := (cluster.schedules or {}).get(name):
            sharing[window].append(members[cluster.key])
    chances: dict[datetime, list[MemberProgress]] = defaultdict(list)
    for window, waiting in sharing.items():
        if span := window.next_opening(now + lag):
            chances[(span.end - lag).astimezone(now.tzinfo)] += waiting
    return chances


def _tell(
    kind: Kind, gate: Gate, dedupe: str, news: str, body: str, members: list[MemberProgress]
) -> None:
    notify(
        kind,
        dedupe=dedupe,
        title=f"{gate.fleet}/{gate.run}: “{gate.title}” {news}",
        body=body,
        path="/approvals/",
        key=gate.key,
        owners=owners.of_members(members or gate.run.progress.members),
    )
