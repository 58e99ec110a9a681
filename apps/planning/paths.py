"""The upgrades that take clusters to a version, and the fewest runs that carry them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from apps.planning.catalogue import Catalogue
from apps.planning.estate import AKS, Cluster, Member
from apps.planning.ids import ResourceId
from apps.planning.progress import CONTROL_PLANE_ONLY, FULL, Upgrade
from apps.planning.reached import (
    Component,
    GapKind,
    get_lowest_version,
    list_cluster_gaps,
    list_covered_pools,
)
from apps.planning.versions import Version

Region = tuple[str, str]  # Subscription and location, in lower case.

MAX_SKEW = 3


@dataclass(frozen=True, slots=True)
class Path:
    """With no upgrades and no obstacle, the cluster is already there."""

    upgrades: tuple[Upgrade, ...] = ()
    obstacle: str = ""
    unknown: bool = False  # The obstacle is something that we could not read.


UNREADABLE = Path(obstacle="Its versions could not be read.", unknown=True)


@dataclass(frozen=True, slots=True)
class Step:
    upgrade: Upgrade
    members: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Chain:
    steps: tuple[Step, ...]
    paths: Mapping[str, Path]  # For every member, by name.


def region_of(cluster: Cluster) -> Region:
    return ResourceId(cluster.key).subscription, cluster.location


@lru_cache(maxsize=1024)
def offered(version: Version, catalogue: Catalogue, *, lts: bool) -> Set[Version]:
    """The versions to which a control plane on `version` can go directly."""
    releases = catalogue.releases
    usable = {each for each, release in releases.items() if lts or not release.lts_only}
    usable = {each for each in usable if each > version}
    patches = [each for each in releases if each.line == version.line]
    if not patches or (releases[patches[0]].lts_only and not lts):
        # Out of support: the jumps listed are for LTS, and the way back is the oldest minor.
        oldest = min(usable, default=version).line
        return {each for each in usable if each.line == oldest}
    if version in releases:
        return usable & releases[version].upgrades
    # A withdrawn patch is no longer listed, but goes wherever the others of its minor go.
    return usable & {*patches, *releases[max(patches)].upgrades}


def path_to(target: Version, cluster: Cluster, catalogue: Catalogue) -> Path:
    member = Member(cluster.name, cluster.key)
    clusters, catalogues = {cluster.key: cluster}, {region_of(cluster): catalogue}
    return chain_to(target, [member], clusters, catalogues).paths[member.name]


def chain_to(
    target: Version,
    members: Iterable[Member],
    clusters: Mapping[str, Cluster],
    catalogues: Mapping[Region, Catalogue],
    *,
    control_planes_first: bool = False,
) -> Chain:
    """The runs, in order, that bring one fleet's members to `target`."""
    paths: dict[str, Path] = {}
    maps: dict[tuple[Region, bool], _Map] = {}
    parties: dict[_Party, dict[str, Cluster]] = defaultdict(dict)
    for member in members:
        cluster = clusters.get(member.cluster_key)
        if cluster and cluster.kind != AKS:
            paths[member.name] = Path(obstacle="Update runs upgrade AKS clusters only.")
        elif not cluster or not cluster.version:
            paths[member.name] = UNREADABLE
        elif trivial_path := _get_trivial_path(cluster, cluster.version, target):
            paths[member.name] = trivial_path
        elif (region := region_of(cluster)) not in catalogues:
            obstacle = f"The versions that {cluster.location} offers could not be read."
            paths[member.name] = Path(obstacle=obstacle, unknown=True)
        else:
            if (region, cluster.lts) not in maps:
                maps[region, cluster.lts] = _Map(target, catalogues[region], cluster.lts)
            parties[_Party(maps[region, cluster.lts], cluster.version)][member.name] = cluster

    for party, stops in _travel_together(parties).items():
        for name, cluster in parties[party].items():
            paths[name] = (
                _path(cluster, party, stops, control_planes_first)
                if stops
                else Path(obstacle=_obstacle(cluster, party.map))
            )

    due: dict[Upgrade, list[str]] = defaultdict(list)
    for name, path in sorted(paths.items()):
        for upgrade in path.upgrades:
            due[upgrade].append(name)
    order = sorted(due, key=lambda upgrade: (upgrade.version, upgrade.type == FULL))
    return Chain(tuple(Step(upgrade, tuple(due[upgrade])) for upgrade in order), paths)


def _get_trivial_path(cluster: Cluster, version: Version, target: Version) -> Path | None:
    """Return a path without upgrades if none is needed or none would help, else None."""
    gaps = list_cluster_gaps(cluster, target)
    if not gaps:
        return Path()
    if any(gap.pool and gap.kind is GapKind.UNKNOWN for gap in gaps):
        return UNREADABLE
    if any(gap.kind is GapKind.BEHIND for gap in gaps):
        return None
    if not (open_gaps := [gap for gap in gaps if gap.needs_upgrade]):
        return Path(obstacle=gaps[-1].message, unknown=True)
    if version.line > target.line:
        reason = f"That is ahead of {target}, so complete that upgrade outside the campaign."
        return Path(obstacle=f"{open_gaps[-1].message} {reason}")
    if cluster.is_control_plane_only and open_gaps[-1].pool:
        reason = "With node auto-provisioning, no run upgrades that pool. Repair it in AKS."
        return Path(obstacle=f"{open_gaps[-1].message} {reason}")
    return None


class _Map:
    """The shortest ways to the target in one region, on one support plan."""

    def __init__(self, target: Version, catalogue: Catalogue, lts: bool) -> None:
        self.target, self.catalogue, self.lts = target, catalogue, lts
        self._ways: dict[Version, tuple[int, set[Version]]] = {}

    def next_stops(self, version: Version) -> set[Version]:
        if version < self.target:
            return self._way(version)[1]
        # Pools are behind or failed. A run at the control plane's version or a later patch will do.
        later = offered(version, self.catalogue, lts=self.lts)
        return {version, *filter(self._is_target, later)} & self.catalogue.releases.keys()

    def _is_target(self, version: Version) -> bool:
        return self.target in (version, version.line)

    def _way(self, version: Version) -> tuple[int, set[Version]]:
        """How many upgrades remain, and every first stop on a way that short."""
        if version not in self._ways:
            choices = offered(version, self.catalogue, lts=self.lts)
            lengths = dict.fromkeys(filter(self._is_target, choices), 0) or {
                stop: way[0]
                for stop in choices
                if stop < self.target
                and not self.catalogue.releases[stop].preview
                and (way := self._way(stop))[1]
            }
            least = min(lengths.values(), default=0)
            self._ways[version] = least + 1, {stop for stop in lengths if lengths[stop] == least}
        return self._ways[version]


class _Party(NamedTuple):
    """Clusters that have the same choices."""

    map: _Map
    version: Version


def _travel_together(parties: Iterable[_Party]) -> dict[_Party, list[Version]]:
    """Serve whoever can go least far, at the version that most others can share."""
    stops: dict[_Party, list[Version]] = {party: [] for party in parties}
    choices = {party: first for party in stops if (first := party.map.next_stops(party.version))}
    while choices:
        takers = Counter(stop for each in choices.values() for stop in each)
        tightest = min(choices.values(), key=lambda each: (max(each), len(each)))
        stop = max(tightest, key=lambda each: (takers[each], each))
        for party in [party for party in choices if stop in choices[party]]:
            stops[party].append(stop)
            if stop >= party.map.target:
                del choices[party]
            else:
                choices[party] = party.map.next_stops(stop)
    return stops


def _path(cluster: Cluster, party: _Party, stops: list[Version], planes_first: bool) -> Path:
    own_channel = cluster.upgrade_channel.lower() != "none"
    planes_only = cluster.is_control_plane_only
    if planes_only and own_channel:
        return Path(
            obstacle="Node auto-provisioning allows control plane upgrades only, "
            "and AKS refuses those while the cluster has its own upgrade channel."
        )
    upgrades: list[Upgrade] = []
    plane, pools = party.version, _oldest(cluster)
    # A failed or running upgrade may have left nodes on any version up to the reported one.
    is_unfinished = any(gap.needs_upgrade for gap in list_cluster_gaps(cluster, pools))
    if is_unfinished and (stops == [plane] or _must_finish_minor(cluster, party, stops[0])):
        upgrades.append(Upgrade(CONTROL_PLANE_ONLY if planes_only else FULL, plane))
        pools, is_unfinished = pools if planes_only else plane, False
    for stop in stops:
        if stop.minor - pools.minor > MAX_SKEW and (pools < plane or planes_only):
            if planes_only or plane not in party.map.catalogue.releases:
                return Path(
                    obstacle=f"A pool on {pools.line} would be more than {MAX_SKEW} minors "
                    f"behind {stop.line}. Upgrade that pool first."
                )
            upgrades[-1:] = [Upgrade(FULL, plane)]
            pools = plane
        if stop == plane:
            continue
        # A jump without LTS is the way back into support, which AKS allows only in full.
        recovery = stop.minor - plane.minor > 1 and not cluster.lts
        needs_nodes = recovery or is_unfinished or stop.minor - pools.minor > MAX_SKEW
        if planes_only or (planes_first and not (own_channel or needs_nodes)):
            upgrades.append(Upgrade(CONTROL_PLANE_ONLY, stop))
        else:
            upgrades.append(Upgrade(FULL, stop))
            pools, is_unfinished = stop, False
        plane = stop
    if pools < plane and not planes_only:
        upgrades.append(Upgrade(FULL, plane))
    return Path(tuple(upgrades))


def _must_finish_minor(cluster: Cluster, party: _Party, first_stop: Version) -> bool:
    """Return whether an unfinished minor upgrade must be repeated before `first_stop`.

    The control plane may still run its previous minor, from which `first_stop` would skip one.
    """
    release = party.map.catalogue.releases.get(party.version)
    if not release or (release.lts_only and not cluster.lts):
        return False
    lowest_version = get_lowest_version(cluster) or party.version
    return lowest_version.line < party.version.line < first_stop.line


def _oldest(cluster: Cluster) -> Version:
    components: list[Component] = [cluster, *list_covered_pools(cluster, FULL)]
    return min(filter(None, map(get_lowest_version, components)))


def _obstacle(cluster: Cluster, ways: _Map) -> str:
    release = ways.catalogue.resolve(ways.target)
    if not release:
        return f"{cluster.location} does not offer {ways.target}."
    if release.lts_only and not cluster.lts:
        return f"{ways.target} needs long-term support, which the cluster does not have."
    return f"{cluster.location} offers no way from {cluster.version} to {ways.target}."
