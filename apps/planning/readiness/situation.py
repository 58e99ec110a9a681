"""Everything that the checks look at."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from apps.planning.catalogue import Catalogue, Release
from apps.planning.documents import moment
from apps.planning.estate import Cluster, Member, Pool
from apps.planning.forecast import Forecast
from apps.planning.forecast.due import due_pools, is_aks, is_due, target_in
from apps.planning.paths import Region, region_of
from apps.planning.placement import Placement
from apps.planning.progress import Upgrade
from apps.planning.reached import has_reached
from apps.planning.readiness.evidence import Evidence
from apps.planning.support import CALENDAR, Calendar
from apps.planning.versions import Version


class Subject(NamedTuple):
    """A member whose AKS cluster we have read."""

    name: str
    cluster: Cluster
    region: Region
    catalogue: Catalogue | None
    release: Release | None  # What the target means in its region.
    target: Version | None
    pools: tuple[Pool, ...]  # Those whose nodes the run would replace.
    due: bool  # False when the run would find nothing to do.

    @property
    def changes_version(self) -> bool:
        return bool(self.cluster.version and self.target and self.cluster.version < self.target)


@dataclass(frozen=True)
class Situation:
    upgrade: Upgrade
    placement: Placement
    now: datetime
    clusters: Mapping[str, Cluster]  # By key. One that is missing could not be read.
    catalogues: Mapping[Region, Catalogue] = field(default_factory=dict)
    # When each cluster, by key, and each catalogue, by region, was read.
    read_at: Mapping[str | Region, datetime] = field(default_factory=dict)
    # Member names. Every other member is still to be upgraded.
    excluded: Collection[str] = frozenset()
    finished: Collection[str] = frozenset()
    upgrading: Collection[str] = frozenset()  # By this run, at this moment.
    other_runs: Mapping[str, str] = field(default_factory=dict)  # Member to active run's name.
    evidence: Evidence = field(default_factory=Evidence)
    start_at: datetime | None = None
    deadline: datetime | None = None
    forecast: Forecast | None = None
    campaign_step: bool = False
    calendar: Calendar = field(default_factory=lambda: CALENDAR)

    def informed(self, **evidence: Any) -> Situation:
        """The same members with more known about them, without working out again who is due."""
        situation = replace(self, **evidence)
        situation.__dict__.update(remaining=self.remaining, subjects=self.subjects, due=self.due)
        return situation

    @cached_property
    def remaining(self) -> list[Member]:
        past = {*self.excluded, *self.finished, *self.upgrading}
        members = {member.name: member for member in self.placement.members}
        return [member for name, member in members.items() if name not in past]

    @cached_property
    def subjects(self) -> list[Subject]:
        return [subject for member in self.remaining if (subject := self.subject(member))]

    @cached_property
    def due(self) -> list[Subject]:
        return [subject for subject in self.subjects if subject.due]

    @property
    def at_target_count(self) -> int:
        """The number of remaining members on which the run would find nothing to upgrade."""
        return len(self.subjects) - len(self.due)

    @cached_property
    def image_only_count(self) -> int:
        """The number of due members that run the target version and only get newer node images."""
        return sum(bool(s.target and has_reached(s.cluster, s.target)) for s in self.due)

    @property
    def upgrade_count(self) -> int:
        """The number of other remaining members, including those that could not be read."""
        return len(self.remaining) - self.at_target_count - self.image_only_count

    @cached_property
    def expected_starts(self) -> dict[str, datetime]:
        return {slot.member: slot.start for slot in self.forecast.slots} if self.forecast else {}

    @cached_property
    def _releases(self) -> dict[Region, Release | None]:
        target = target_in(None, self.upgrade)
        return {key: each.resolve(target) for key, each in self.catalogues.items() if target}

    def subject(self, member: Member) -> Subject | None:
        cluster, upgrade = self.clusters.get(member.cluster_key), self.upgrade
        if not cluster or not self.is_aks(member):
            return None
        region = region_of(cluster)
        catalogue, release = self.catalogues.get(region), self._releases.get(region)
        target = release.version if release else target_in(None, upgrade)
        pools = due_pools(cluster, upgrade, target, self.start.date())
        due = bool(pools) or is_due(cluster, upgrade, target, self.start.date())
        return Subject(member.name, cluster, region, catalogue, release, target, pools, due)

    def is_aks(self, member: Member) -> bool:
        return is_aks(member.cluster_key, self.clusters.get(member.cluster_key))

    def is_forced(self, subject: Subject) -> bool:
        """AKS looks at the override when the cluster's upgrade starts."""
        until = moment(subject.cluster.force_upgrade_until)
        return bool(until and until > self.expected_starts.get(subject.name, self.start))

    @property
    def start(self) -> datetime:
        return max(self.now, self.start_at or self.now)
