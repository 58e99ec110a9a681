"""Working out a campaign's steps from the estate as it is."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from django.utils import timezone

from apps.campaigns import following, selectors
from apps.campaigns.models import Campaign, Part, Step
from apps.campaigns.selectors import Subject
from apps.clusters.models import Cluster
from apps.evidence.survey import survey
from apps.fleets.models import Fleet
from apps.planning import canary, estate, wording
from apps.planning.buckets import BLOCKED, UNCOVERED, UNKNOWN, Place
from apps.planning.campaign_steps import after, get_nexus_start_version, nexus_hop, nexus_stops
from apps.planning.errors import Invalid, Refused
from apps.planning.paths import chain_to
from apps.planning.plan import Plan
from apps.planning.progress import FULL, Upgrade
from apps.planning.readiness import Finding
from apps.runs.drafts import Draft, draft_run
from apps.strategies.models import Strategy


def make(campaign: Campaign) -> None:
    """Replace every step that is not under way. The new ones begin where those will end."""
    steps = list(selectors.unfinished_steps(campaign))
    kept = [step for step in steps if following.survives_replanning(step)]
    drop(step for step in steps if step not in kept)
    scope = {
        key: subject
        for key, subject in selectors.scope_of(campaign).items()
        if key not in campaign.exclusions
    }
    campaign.asides = {
        key: Place(UNCOVERED, "Update runs upgrade AKS clusters only.")
        for key, subject in scope.items()
        if subject.kind == estate.ARC
    }
    campaign.planned_at = timezone.now()
    aks = {key for key, subject in scope.items() if subject.kind == estate.AKS}
    parts = campaign.parts.select_related("fleet", "strategy")
    new = [step for part in parts for step in _fleet_steps(campaign, part, aks, kept)]
    nexus = sorted(_nexus_steps(campaign, scope, kept), key=lambda step: step.version)
    Step.objects.bulk_create([*new, *nexus])


def drop(steps: Iterable[Step]) -> None:
    """A step that was launched stays on record."""
    rows = Step.objects.filter(pk__in=[step.pk for step in steps])
    rows.filter(run=None, operation=None).delete()
    rows.update(state=Step.State.DROPPED, reason="", remedy="", stuck=[])


def exclude(campaign: Campaign, keys: Collection[str], note: str) -> None:
    """Steps only shrink, so what is left of them is still what was confirmed."""
    campaign.exclusions |= dict.fromkeys(keys, note)
    for step in selectors.unfinished_steps(campaign).filter(run=None, operation=None):
        step.members = {name: key for name, key in step.members.items() if key not in keys}
        step.seats = {name: seat for name, seat in step.seats.items() if name in step.members}
        if step.members:
            step.save(update_fields=["members", "seats"])
        else:
            step.delete()


def draft_of(step: Step) -> Draft:
    """The step's run, unless it would no longer be the one that was confirmed."""
    assert step.fleet
    try:
        draft = _draft(step.fleet, step.strategy, step.upgrade).only(step.members)
    except Invalid as invalid:
        raise Refused(" ".join(invalid.problems.values())) from None
    seats = draft.plan.seats
    if moved := [name for name, seat in step.seats.items() if seats.get(name) != seat]:
        change = f"{wording.some(moved)} left {step.fleet} or moved within its strategy"
    elif draft.plan.digest != Plan(step.upgrade_type, str(step.version), step.stages, seats).digest:
        change = f"The strategy {step.strategy} of {step.fleet} has changed"
    else:
        return draft
    raise Refused(f"{change} since the campaign was planned.")


def list_canary_blockers(
    campaign: Campaign, step: Step, draft: Draft, clusters: Mapping[str, estate.Cluster]
) -> list[Finding]:
    """`clusters` holds the fleet's clusters, by key, as they are when `step` begins."""
    return canary.list_canary_blockers(
        step.upgrade,
        draft.placement,
        clusters,
        step_keys=set(step.members.values()),
        dropped_keys=campaign.exclusions.keys() | campaign.asides.keys(),
    )


def project(clusters: dict[str, estate.Cluster], step: Step) -> None:
    """Bring `clusters` to where the step will leave them."""
    upgrade = step.upgrade
    for key in clusters.keys() & step.members.values():
        clusters[key] = after(clusters[key], upgrade)


def _draft(fleet: Fleet, strategy: Strategy | None, upgrade: Upgrade) -> Draft:
    version = str(upgrade.version)
    return draft_run(
        fleet=fleet, strategy=strategy, upgrade_type=upgrade.type, kubernetes_version=version
    )


def _fleet_steps(campaign: Campaign, part: Part, aks: set[str], kept: list[Step]) -> Iterator[Step]:
    whole = _draft(part.fleet, part.strategy, Upgrade(FULL, campaign.target))
    if twice := whole.placement.matched_twice:
        names = wording.some(member.name for member in twice)
        raise Refused(f"The strategy {part.strategy} selects {names} more than once.")
    for key in aks.intersection(member.cluster_key for member in whole.placement.left_out):
        campaign.asides[key] = Place(UNCOVERED, f"No stage of {part.strategy} selects it.")
    members = [member for member in whole.placement.members if member.cluster_key in aks]
    keys = {member.name: member.cluster_key for member in members}
    known = survey({member.cluster_key for member in whole.placement.members})
    for step in kept:
        project(known.clusters, step)
    chain = chain_to(
        campaign.target,
        members,
        known.clusters,
        known.catalogues,
        control_planes_first=campaign.control_planes_first,
    )
    for name, path in chain.paths.items():
        if path.obstacle:
            campaign.asides[keys[name]] = Place(UNKNOWN if path.unknown else BLOCKED, path.obstacle)
    links = canary.add_unverified_canaries(chain, whole.placement, known.clusters, known.catalogues)
    for link in links:
        yield Step(
            campaign=campaign,
            fleet=part.fleet,
            strategy=part.strategy,
            upgrade_type=link.upgrade.type,
            kubernetes_version=str(link.upgrade.version),
            members={name: keys[name] for name in link.members},
            seats={name: whole.plan.seats[name] for name in link.members},
            stages=whole.stages,
        )


def _nexus_steps(
    campaign: Campaign, scope: Mapping[str, Subject], kept: list[Step]
) -> Iterator[Step]:
    keys = [key for key, subject in scope.items() if subject.kind == estate.NEXUS]
    heading = {step.nexus_cluster_id: step.version for step in kept}
    for cluster in Cluster.objects.filter(key__in=keys):
        nexus, lowest = cluster.as_nexus, cluster.facts and get_nexus_start_version(cluster.facts)
        if not (nexus and lowest):
            continue
        stops = nexus_stops(heading.get(cluster.pk, lowest), campaign.target)
        if stops and cluster.pk not in heading and not nexus_hop(nexus, stops[0]):
            campaign.asides[cluster.key] = Place(BLOCKED, f"Azure does not offer it {stops[0]}.")
            continue
        for stop in stops:
            yield Step(
                campaign=campaign,
                nexus_cluster=cluster,
                upgrade_type=FULL,
                kubernetes_version=str(stop),
                members={cluster.name: cluster.key},
            )
