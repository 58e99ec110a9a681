"""Whether there is room for the extra nodes that an upgrade adds."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import cache
from typing import NamedTuple

from apps.planning.readiness.evidence import Evidence
from apps.planning.readiness.findings import BLOCK, SYNC, UNKNOWN, WARN, Problem
from apps.planning.readiness.parsers import network_of
from apps.planning.readiness.situation import Situation, Subject
from apps.planning.readiness.sources import QUOTAS, SUBNETS, VM_SIZES, get_region_key
from apps.planning.readiness.surge import Need, Surge, compute_batch_cost, list_surges
from apps.planning.readiness.waves import Waves

REGIONAL = "cores"
SMALLER = "Only a smaller surge fits, and one cluster's full surge can starve another."
QUOTA_UNKNOWN = "The vCPU quota for its VM sizes could not be read."
ADDRESSES_UNKNOWN = "The free addresses in its subnets could not be read."
POOL_SIZE_UNKNOWN = "Azure reports no node count or VM size for one of its pools."
BLUE_GREEN_REMEDY = "A blue-green pool doubles its nodes whatever its surge setting is."
POD_BATCH = 16  # A node starts with this many addresses from a pod subnet, and asks for more.


class Demand(NamedTuple):
    """A cluster's needs. Pools upgrade in turn, yet AKS advises room for all of them at once."""

    full: int = 0
    least: int = 0
    advised: int = 0

    def plus(self, pool: Need) -> Demand:
        return Demand(
            max(self.full, pool.full), max(self.least, pool.least), self.advised + pool.full
        )


class Supply(NamedTuple):
    scope: str  # Tells apart supplies that have the same name.
    name: str
    free: int
    read_at: datetime


# What a pool's surge takes from one supply, or the message that says why that is unknown.
Cost = tuple[Supply, Need] | str


def quota(situation: Situation) -> Iterator[Problem]:
    remedy = "Ask Azure for more quota, or lower the surge or the concurrency."
    return _shortages(situation, _cpus, "vCPUs", remedy)


def subnet(situation: Situation) -> Iterator[Problem]:
    remedy = "Free some addresses, or lower the surge or the concurrency."
    return _shortages(situation, _addresses, "addresses", remedy)


def _cpus(evidence: Evidence, surge: Surge) -> Iterator[Cost]:
    if not surge.node_count or not all(name for name, _ in surge.vm_counts):
        yield POOL_SIZE_UNKNOWN
        return
    region_key = get_region_key(surge.region)
    quotas, sizes = evidence.get(QUOTAS, region_key), evidence.get(VM_SIZES, region_key)
    if not quotas or not sizes:
        yield QUOTA_UNKNOWN
        return
    nodes = [sizes.value.get(name.lower()) for name, count in surge.vm_counts for _ in range(count)]
    if None in nodes:
        yield QUOTA_UNKNOWN
    families = sorted({size.family for size in nodes if size})
    subscription, location = surge.region
    for key in (*families, REGIONAL) if families else ():
        if (free := quotas.value.get(key)) is None:
            yield QUOTA_UNKNOWN
            continue
        name = f"the {'regional' if key == REGIONAL else key} quota in {location}"
        cpus = [size.cpus if size and key in {size.family, REGIONAL} else 0 for size in nodes]
        yield (
            Supply(subscription, name, free, quotas.at),
            compute_batch_cost(cpus, surge.node_count),
        )


def _addresses(evidence: Evidence, surge: Surge) -> Iterator[Cost]:
    pods, nodes = surge.pod_addresses, surge.node_count
    amounts = {surge.subnet_id: Need(1 + pods, 1 + pods)}
    if surge.pod_subnet_id:
        pod_amount = Need(pods, min(pods, POD_BATCH))
        amounts = {surge.subnet_id: Need(1, 1), surge.pod_subnet_id: pod_amount}
    for key, amount in amounts.items():
        if not key:  # AKS made the network itself, with room to spare.
            continue
        read = evidence.get(SUBNETS, network_of(key))
        if not nodes:
            yield POOL_SIZE_UNKNOWN
        elif read and key in read.value:
            supply = Supply(key, f"subnet {key.rpartition('/')[2]}", read.value[key], read.at)
            yield supply, Need(nodes.full * amount.full, nodes.least * amount.least)
        else:
            yield ADDRESSES_UNKNOWN


def _shortages(
    situation: Situation,
    cost_of: Callable[[Evidence, Surge], Iterator[Cost]],
    unit: str,
    remedy: str,
) -> Iterator[Problem]:
    costs = cache(lambda surge: list(cost_of(situation.evidence, surge)))
    demand: dict[Supply, dict[str, Demand]] = defaultdict(dict)
    for subject in situation.due:
        if unknown_reason := _add_demand(demand, subject, costs):
            yield Problem(UNKNOWN, unknown_reason, SYNC, subject.name)
    # What this run's own upgrades hold now comes back before their slots do.
    held: dict[Supply, dict[str, Demand]] = defaultdict(dict)
    for member in situation.placement.members:
        if member.name in situation.upgrading and (busy := situation.subject(member)):
            _add_demand(held, busy._replace(pools=busy.pools or busy.cluster.pools), costs)

    worst: dict[str, Problem] = {}
    waves = Waves(situation)
    remedies = {
        subject.name: f"{remedy} {BLUE_GREEN_REMEDY}"
        for subject in situation.due
        if any(pool.blue_green for pool in subject.pools)
    }
    for supply, needs in demand.items():
        free = supply.free + sum(need.full for need in held[supply].values())
        if sum(need.advised for need in needs.values()) <= free:
            continue
        for severity, names, amounts, caveat in _overdrafts(needs, free, waves):
            who = "The cluster needs"
            if len(amounts) > 1:
                who = f"{len(amounts)} clusters that can upgrade together need"
            message = (
                f"{who} {sum(amounts):,} {unit} to surge, and {supply.name} has {free:,} free."
            )
            message = f"{message} {caveat}".strip()
            for name in names:
                if name not in worst or (severity, worst[name].severity) == (BLOCK, WARN):
                    worst[name] = Problem(
                        severity, message, remedies.get(name, remedy), name, supply.read_at
                    )
    yield from worst.values()


def _add_demand(
    demand: dict[Supply, dict[str, Demand]], subject: Subject, costs: Callable[[Surge], list[Cost]]
) -> str:
    """Add the needs of `subject` to `demand`. Return why a need is unknown, or "" if none is."""
    unknown_reason = ""
    for surge in list_surges(subject):
        for cost in costs(surge):
            if isinstance(cost, str):
                unknown_reason = cost
                continue
            supply, need = cost
            demand[supply][subject.name] = demand[supply].get(subject.name, Demand()).plus(need)
    return unknown_reason


def _overdrafts(
    needs: Mapping[str, Demand], free: int, waves: Waves
) -> Iterator[tuple[str, Iterable[str], list[int], str]]:
    """The severity, the members, the amounts that do not fit, and why they still might."""
    for name, need in needs.items():
        if need.least > free:
            yield BLOCK, [name], [need.least], ""
    # A cluster that cannot surge even alone is blocked itself, and blocks no others.
    least = {name: need.least for name, need in needs.items() if 0 < need.least <= free}
    for amounts in waves.by_opening(least):
        if waves.usual(amounts) > free:
            yield BLOCK, amounts, waves.largest(amounts), ""
    for caveat, wanted in (
        ("Their order or their windows may keep them apart.", least),
        (SMALLER, {name: need.full for name, need in needs.items()}),
        ("It fits if pools go in turn.", {name: need.advised for name, need in needs.items()}),
    ):
        for amounts in waves.by_stage(wanted):
            if len(together := waves.largest(amounts)) == 1:
                yield from ((WARN, [it], [n], caveat) for it, n in amounts.items() if n > free)
            elif sum(together) > free:
                yield WARN, amounts, together, caveat
