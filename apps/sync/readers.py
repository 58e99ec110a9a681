"""Each kind of reading: which resources it covers, and who reads them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta

from apps.approvals import protection
from apps.clusters import nexus
from apps.clusters import refresh as clusters
from apps.clusters.models import Cluster, Region
from apps.fleets import refresh as fleets
from apps.fleets.models import Fleet, Member
from apps.mirror.models import Resource, Subscription
from apps.mirror.readings import Kind
from apps.planning.ids import ResourceId
from apps.runs import refresh as runs
from apps.runs.models import Run
from apps.runs.selectors import live_runs
from apps.strategies import refresh as strategies
from apps.strategies.models import Profile, Strategy
from apps.sync import subscriptions


@dataclass(frozen=True, slots=True)
class Reader:
    keys: Callable[[], Iterable[str]]
    read: Callable[[ResourceId], object]
    # The kinds for which this one can find new resources.
    reveals: tuple[Kind, ...] = ()
    # The least time between two reads, however often one is asked for.
    rest: timedelta = timedelta()
    # What counts as gone once this reading's listings lack it.
    lists: tuple[type[Resource], ...] = ()


def _subscriptions() -> Iterable[str]:
    return Subscription.objects.present().values_list("key", flat=True)


def _fleets() -> Iterable[str]:
    return Fleet.objects.present().exclude(changed_at=None).values_list("key", flat=True)


def _regions() -> Iterable[str]:
    pairs = clusters.readable_aks().order_by().values_list("subscription", "location").distinct()
    return [Region.key_for(*pair) for pair in pairs]


def _read_members(resource: ResourceId) -> None:
    fleet = Fleet.objects.get(key=resource.key)
    fleets.members(fleet)
    strategies.strategies(fleet)
    strategies.profiles(fleet)
    protection.extend(fleet)


def _read_runs(resource: ResourceId) -> None:
    runs.runs(Fleet.objects.get(key=resource.key))


def _read_run(resource: ResourceId) -> None:
    if run := Run.objects.only("resource_id").filter(key=resource.key).first():
        runs.run(run.arm_id)


# Readings that are dispatched together are enqueued in this order.
READERS = {
    Kind.RUN: Reader(lambda: live_runs().values_list("key", flat=True), _read_run),
    Kind.SUBSCRIPTIONS: Reader(
        lambda: [""], lambda _: subscriptions.refresh(), reveals=tuple(Kind)
    ),
    Kind.FLEETS: Reader(
        _subscriptions, fleets.fleets, reveals=(Kind.MEMBERS, Kind.RUNS), lists=(Fleet,)
    ),
    Kind.CLUSTERS: Reader(
        _subscriptions,
        clusters.clusters,
        reveals=(Kind.VERSIONS, Kind.WINDOWS),
        rest=timedelta(seconds=3),
        lists=(Cluster,),
    ),
    Kind.MEMBERS: Reader(_fleets, _read_members, lists=(Member, Strategy, Profile)),
    Kind.RUNS: Reader(_fleets, _read_runs),
    Kind.NEXUS: Reader(_subscriptions, nexus.refresh, rest=timedelta(seconds=3), lists=(Cluster,)),
    Kind.VERSIONS: Reader(_regions, clusters.versions),
    Kind.WINDOWS: Reader(_regions, clusters.windows, rest=timedelta(seconds=2)),
}
