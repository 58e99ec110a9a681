from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.db.models import Prefetch, Q, QuerySet

from apps.accounts.models import User
from apps.campaigns.models import UNFINISHED, Campaign, Part, Standing, Step
from apps.clusters.models import Cluster
from apps.fleets.models import Fleet, Member
from apps.fleets.selectors import visible_clusters
from apps.planning import buckets
from apps.planning.buckets import BLOCKED
from apps.runs.models import Gate, Run
from apps.runs.overview import awaiting_a_person


class Subject(NamedTuple):
    """A cluster in a campaign's scope, under its member's name if it has one."""

    key: str
    cluster_id: int
    kind: str
    name: str
    fleet_id: int | None


def campaigns_for(user: User) -> QuerySet[Campaign]:
    """Those of which the user can see every fleet and every named cluster."""
    campaigns = Campaign.objects.defer("asides", "exclusions")
    if "" in user.scopes():
        return campaigns
    hidden_parts = Part.objects.exclude(fleet__in=Fleet.objects.visible_to(user))
    hidden_nexus = nexus_clusters().exclude(pk__in=visible_clusters(user))
    return campaigns.exclude(parts__in=hidden_parts).exclude(nexus_clusters__in=hidden_nexus)


def nexus_clusters() -> QuerySet[Cluster]:
    return Cluster.objects.filter(kind=Cluster.Kind.NEXUS)


def nexus_clusters_for(user: User) -> QuerySet[Cluster]:
    return nexus_clusters().filter(gone_at=None, pk__in=visible_clusters(user))


def light_steps() -> QuerySet[Step]:
    """Without the findings and Azure's documents, which are most of their weight."""
    rows = Step.objects.select_related("fleet", "nexus_cluster", "run", "operation")
    return rows.defer("findings", "seats", "exclusions", "fleet__document", "run__document")


def with_steps(campaigns: QuerySet[Campaign], *, findings: bool = False) -> QuerySet[Campaign]:
    steps = light_steps().defer(None) if findings else light_steps()
    return campaigns.prefetch_related("parts", "nexus_clusters", Prefetch("steps", steps))


def unfinished_steps(campaign: Campaign) -> QuerySet[Step]:
    return light_steps().filter(campaign=campaign, state__in=UNFINISHED)


def lanes(steps: Iterable[Step]) -> list[list[Step]]:
    """Each fleet's steps in order. The Nexus steps share a lane, so they go one at a time."""
    found = defaultdict(list)
    for step in steps:
        found[step.fleet_id].append(step)
    return list(found.values())


def catch_ups(runs: Collection[Run]) -> dict[Run, list[Run]]:
    """Each run's catch-up runs, oldest first."""
    runs_by_original = defaultdict(list)
    for run in Run.objects.filter(original_run__in=runs).defer("document").order_by("id"):
        runs_by_original[run.original_run_id].append(run)
    return {run: runs_by_original[run.pk] for run in runs}


def campaign_of(run: Run, user: User) -> Campaign | None:
    """The one that launched this run, or the run that it catches up on."""
    return campaigns_for(user).filter(steps__run=run.root_id).first()


def open_gates(steps: Iterable[Step], user: User) -> list[Gate]:
    """Those at which the steps' runs wait for a person."""
    run_ids = [step.run_id for step in steps if step.run_id]
    return list(
        awaiting_a_person(user).filter(Q(run__in=run_ids) | Q(run__original_run__in=run_ids))
    )


def still_stuck(step: Step) -> list[str]:
    """The members that a step was held for, less those that have been dealt with since."""
    if not step.stuck:
        return []
    blocked = Standing.objects.filter(campaign=step.campaign_id, bucket=buckets.BLOCKED)
    keys = set(blocked.values_list("cluster__key", flat=True))
    return [name for name in step.stuck if step.members.get(name) in keys]


def blocked_members(steps: Iterable[Step], passing: Collection[str] = ()) -> set[tuple[str, str]]:
    """Those with a blocker that will not pass, or that a step is held for: name and cluster key."""
    found = set()
    for step in steps:
        names = [name for code, name in step.unwaived if name and code not in passing]
        found |= {(name, step.members[name]) for name in (*names, *still_stuck(step))}
    return found


def list_unplanned_blockers(campaign: Campaign) -> list[tuple[str, list[str]]]:
    """Return each reason why a blocked cluster has no step, with the names of those clusters."""
    names_by_reason = defaultdict(list)
    rows = campaign.standings.filter(bucket=BLOCKED).values_list("cluster__key", "name", "note")
    for key, name, reason in rows:
        if key in campaign.asides:
            names_by_reason[reason].append(name)
    return sorted(names_by_reason.items())


def scope_of(campaign: Campaign) -> dict[str, Subject]:
    """By key. A Nexus cluster takes the place of the Arc member that stands for it."""
    fleets = campaign.parts.values("fleet")
    members = Member.objects.present().filter(fleet__in=fleets).exclude(changed_at=None).order_by()
    direct = members.filter(cluster__nexus_cluster=None)
    nexus = [f"cluster__nexus_cluster__{field}" for field in ("key", "pk", "kind", "name")]
    rows = (
        *((*row, None) for row in campaign.nexus_clusters.values_list("key", "pk", "kind", "name")),
        *members.exclude(cluster__nexus_cluster=None).values_list(*nexus, "fleet"),
        *direct.values_list("cluster__key", "cluster", "cluster__kind", "name", "fleet"),
    )
    return {row[0]: Subject(*row) for row in rows}


def standings_of(campaign: Campaign) -> QuerySet[Standing]:
    rows = Standing.objects.filter(campaign=campaign).select_related("cluster", "fleet")
    return rows.defer("cluster__document", "cluster__windows", "fleet__document")
