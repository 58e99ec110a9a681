"""Stop everything. It uses only the stop lane, which no policy, freeze or guard can refuse."""

from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.accounts.models import Role, User
from apps.audit import log
from apps.campaigns import history
from apps.campaigns import rules as campaigns
from apps.campaigns.models import LIVE, Campaign, State
from apps.clusters.models import Cluster
from apps.clusters.upgrades import UPGRADE
from apps.fleets.models import Fleet, Member
from apps.gateway.azure import Write
from apps.incidents import rules, writes
from apps.incidents.models import Hold, Incident, Item
from apps.jobs.locking import lock_in_order, lock_rows
from apps.notifications.events import notify
from apps.notifications.models import Kind
from apps.operations import registry
from apps.operations import services as operations
from apps.operations.models import Operation
from apps.operations.registry import is_upgrade_trigger
from apps.planning import progress as states
from apps.planning.errors import Invalid, Refused
from apps.planning.ids import within
from apps.runs import refresh as run_refresh
from apps.runs import rules as runs
from apps.runs.models import Run
from apps.runs.services import halt
from apps.runs.stops import StopCause
from apps.strategies import refresh as profile_refresh
from apps.strategies.models import Profile

# Any later, and a second look would stop what people have started since on purpose.
LOOK_WITHIN = timedelta(minutes=5)


def fleets_to_stop(actor: User, fleet: Fleet | None) -> QuerySet[Fleet]:
    if fleet:
        actor.require(Role.OPERATOR, fleet.key)
    elif not actor.scopes(Role.OPERATOR):
        raise PermissionDenied("This needs the operator role. Ask an admin for it.")
    fleets = Fleet.objects.present().filter(actor.reach(role=Role.OPERATOR))
    return fleets.filter(pk=fleet.pk) if fleet else fleets


@transaction.atomic
def stop_everything(*, actor: User, reason: str, fleet: Fleet | None = None) -> Incident:
    fleets = list(fleets_to_stop(actor, fleet).defer("document"))
    operations.require_writable()
    if not reason.strip():
        raise Invalid({"reason": "Say what is going on. Everyone who is notified reads it."})
    incident = Incident.objects.create(fleet=fleet, reason=reason, created_by=actor.username)
    joined = Member.objects.present().filter(fleet__in=fleets).values("cluster__nexus_cluster")
    theirs = Q(pk__in=joined) if fleet else Q(pk__in=joined) | actor.reach(role=Role.OPERATOR)
    nexus = list(Cluster.objects.filter(theirs, kind=Cluster.Kind.NEXUS).only("key", "name"))
    scopes = [each.key for each in (*fleets, *nexus)]

    # First whatever submits work, so that what it has just submitted is cancelled too.
    _pause_campaigns(incident, actor, fleets, nexus)
    _cancel_restores(incident, fleets)
    lock_rows(Run.objects.present().filter(fleet__in=fleets).exclude(state__in=states.FINISHED))
    _cancel_operations(incident, scopes)
    for each in fleets:
        _stop_fleet(incident, actor, each)
    for each in fleets:  # Last, so that these reads do not queue ahead of the stops.
        summary = f"Look in Azure for anything else that moves in {each.name}"
        look = operations.submit(
            rules.SWEEP,
            each.arm_id,
            actor=None,
            summary=summary,
            variant=str(incident.pk),
            payload={"incident": incident.pk},
        )
        _note(incident, each.key, summary, operation=look)
    _announce(incident, actor, scopes)
    return incident


def _pause_campaigns(
    incident: Incident, actor: User, fleets: Collection[Fleet], nexus: Collection[Cluster]
) -> None:
    """Also those that reach further than the actor does, or they would launch here again."""
    here = Campaign.objects.filter(Q(parts__fleet__in=fleets) | Q(nexus_clusters__in=nexus))
    live = Campaign.objects.filter(pk__in=here.values("pk"), state__in=LIVE)
    for campaign in lock_in_order(live):
        if campaigns.why_not(campaigns.PAUSE, campaign):
            continue
        campaign.state = State.PAUSED
        campaign.touch()
        history.record(campaign, campaigns.PAUSE, actor=actor, reason=incident.reason)
        held = {*(part.fleet for part in campaign.parts.all()), *campaign.nexus_clusters.all()}
        for each in (*fleets, *nexus):
            if each in held:
                _note(incident, each.key, f"Pause the campaign that upgrades {each.name}")


def _cancel_restores(incident: Incident, fleets: Collection[Fleet]) -> None:
    here = Q(run__fleet__in=fleets) | Q(profile__fleet__in=fleets)
    for hold in lock_in_order(Hold.objects.filter(here, open=True)):
        hold.leave(f"{incident.created_by} stopped everything.")
        what = f"{hold.subject.name} in {hold.subject.fleet.name}"
        _note(incident, hold.key, f"Do not restore {what} after the freeze")


def _cancel_operations(incident: Incident, scopes: Collection[str]) -> None:
    for operation in operations.pending().order_by("id"):
        if any(within(operation.key, each) for each in scopes) and is_upgrade_trigger(operation):
            row = Operation.objects.filter(pk=operation.pk)
            why = f"Cancelled, because {incident.created_by} stopped everything."
            operations.cancel_unsent(row, why=why)
            summary = f"Cancel: {operation.summary}"
            if row.filter(error=why).exists():
                _note(incident, operation.key, summary)
            elif operation.kind == UPGRADE:  # Anything else that went out is stopped next.
                problem = "It has reached Azure, which cannot stop a Nexus upgrade."
                _note(incident, operation.key, summary, problem=problem)


def _stop_fleet(incident: Incident, actor: User | None, fleet: Fleet) -> None:
    """What moves or is about to, unless it is in hand or someone has started it since."""
    in_hand = incident.items.exclude(operation=None).values("key")
    pending = operations.pending().filter(key__startswith=f"{fleet.key}/")
    starting = [each.key for each in pending if each.kind != runs.SKIP and is_upgrade_trigger(each)]
    since = Operation.objects.filter(key__startswith=fleet.key, created_at__gt=incident.created_at)
    wanted = [each.key for each in since if is_upgrade_trigger(each) and not each.error]

    moving = fleet.runs.present().filter(Q(state__in=states.UNDER_WAY) | Q(key__in=starting))
    for run in moving.exclude(key__in=in_hand).exclude(key__in=wanted):
        _stop_run(incident, actor, run)
    enabled = fleet.profiles.present().filter(Q(disabled=False) | Q(key__in=starting))
    for profile in enabled.exclude(key__in=in_hand).exclude(key__in=wanted):
        _disable(incident, actor, profile)


def _stop_run(incident: Incident, actor: User | None, run: Run) -> None:
    with suppress(Refused):  # Someone else asked for the same stop this instant.
        halt(run, actor=actor, reason=incident.reason, cause=StopCause.INCIDENT)
    stop = Operation.objects.filter(topic=run.topic, kind=runs.STOP).latest("id")
    _note(incident, run.key, stop.summary, operation=stop)


def _disable(incident: Incident, actor: User | None, profile: Profile) -> None:
    stop = writes.disable(profile, actor=actor, reason=incident.reason, variant=str(incident.pk))
    _note(incident, profile.key, stop.summary, operation=stop)


def _note(
    incident: Incident,
    key: str,
    summary: str,
    operation: Operation | None = None,
    problem: str = "",
) -> None:
    Item.objects.create(
        incident=incident, key=key, summary=summary, operation=operation, problem=problem
    )


def _announce(incident: Incident, actor: User, scopes: list[str]) -> None:
    places = [incident.fleet.key] if incident.fleet else actor.scopes(Role.OPERATOR)
    for key in [""] if "" in places else places:
        done = [item.summary for item in incident.items.all() if within(item.key, key)]
        log.record(
            "incident.stop",
            actor=actor,
            subject=str(incident),
            key=key,
            reason=incident.reason,
            after=done,
        )
    notify(
        Kind.INCIDENT,
        dedupe=str(incident.pk),
        title=f"{actor} stopped everything" + (f" in {incident.fleet}" if incident.fleet else ""),
        body=incident.reason,
        path=incident.path,
        key=incident.fleet.key if incident.fleet else "",
        fleets=() if "" in places else scopes,
    )


class Sweep(registry.Step):
    """Our copy is up to half a minute old, so something newer may be moving."""

    def prepare(self) -> Write | None:
        incident = Incident.objects.get(pk=self.payload["incident"])
        if timezone.now() > incident.created_at + LOOK_WITHIN:
            raise Refused("Azure could not be read in time. Stop everything again to be sure.")
        fleet = Fleet.objects.get(key=self.operation.key)
        actor = User.objects.filter(username=incident.created_by).first()
        for read in (run_refresh.runs, profile_refresh.profiles):
            read(fleet)
            with transaction.atomic():
                self.operation.hold()
                _stop_fleet(incident, actor, fleet)
        return None

    def took_effect(self) -> bool:
        return True
