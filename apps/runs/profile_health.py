"""Whether each auto-upgrade profile is keeping its fleet up to date."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from django.utils import timezone

from apps.clusters.models import Region
from apps.evidence.survey import facts_of
from apps.fleets import selectors
from apps.fleets.models import Fleet
from apps.planning import channels, estate
from apps.planning import progress as states
from apps.planning.channels import Flag
from apps.planning.forecast.due import is_aks
from apps.planning.paths import region_of
from apps.planning.placement import place
from apps.planning.progress import Upgrade
from apps.planning.strategy import parse_stages
from apps.runs.models import Run
from apps.strategies.models import Profile

PLANNED = states.UNDER_WAY | {states.NOT_STARTED}
UNREAD_STRATEGY = Flag(
    "unknown", "Strategy unknown", "Its strategy was not found, so every member is judged."
)


@dataclass(frozen=True, slots=True)
class Health:
    target: Upgrade | None
    flags: list[Flag]
    # The runs that are taking members to the target, or will once someone starts them.
    planned_runs: list[Run]


class Checkup:
    """Judges the profiles of these fleets, with the same few queries for any number of them."""

    def __init__(self, fleets: Collection[Fleet]) -> None:
        self._rosters = selectors.rosters(fleets)
        self._clusters = facts_of([m.cluster_key for each in self._rosters.values() for m in each])
        self._regions = {fleet.pk: self._regions_of(fleet) for fleet in fleets}
        self._catalogues = Region.catalogues(set[str]().union(*self._regions.values()))
        self._runs = list(Run.objects.present().filter(fleet__in=fleets, state__in=PLANNED))
        self.of = cache(self._judge)

    def _judge(self, profile: Profile) -> Health:
        if not profile.in_azure:
            return Health(None, [], [])
        policy, regions = profile.policy, self._regions[profile.fleet_id]
        offers = (each for key, each in self._catalogues.items() if key in regions)
        target = policy.target(list(dict.fromkeys(offers)))
        own = (run for run in self._runs if run.fleet_id == profile.fleet_id)
        runs = [run for run in own if target and channels.serves(run.upgrade, target)]
        planned = {name for run in runs for name in _ahead_of(run)}
        today = timezone.now().date()
        flags = list(channels.flags(policy, target, self._covered_by(profile), planned, today))
        if not profile.properties.get("updateStrategyId"):
            flags.append(channels.NO_STRATEGY)
        elif not profile.strategy:
            flags.append(UNREAD_STRATEGY)
        return Health(target, flags, runs)

    def _covered_by(self, profile: Profile) -> dict[str, estate.Cluster | None]:
        stages = parse_stages(profile.strategy.stages if profile.strategy else [])
        return {
            member.name: cluster
            for member in place(stages, self._rosters[profile.fleet_id]).members
            if is_aks(member.cluster_key, cluster := self._clusters.get(member.cluster_key))
        }

    def _regions_of(self, fleet: Fleet) -> set[str]:
        clusters = (self._clusters.get(each.cluster_key) for each in self._rosters[fleet.pk])
        regions = {(fleet.arm_id.subscription, fleet.location)}
        regions.update(region_of(each) for each in clusters if each)
        return {Region.key_for(*region) for region in regions}


def _ahead_of(run: Run) -> list[str]:
    """The members that the run has neither passed over nor failed."""
    lost = {states.SKIPPED, states.FAILED}
    return [each.name for each in run.progress.members if each.status.state not in lost]
