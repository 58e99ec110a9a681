"""How long an upgrade or an approval takes, learnt from the past. Times are in seconds."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from statistics import NormalDist, fmean, median
from typing import NamedTuple

from apps.planning.estate import Cluster, Pool
from apps.planning.forecast.inputs import PastUpgrade
from apps.planning.progress import CONTROL_PLANE_ONLY, NODE_IMAGE_ONLY
from apps.planning.reached import list_covered_pools

GIVEN, OWN, SIMILAR, MODEL = "given", "own", "similar", "model"

# Azure publishes no figures for these. They stand only until there is history.
CONTROL_PLANE = 10 * 60
BATCH = 6 * 60
APPROVAL = 4 * 3600
ASSUMED_NODE_COUNT = 3
UNREAD_POOLS = (Pool("unread", nodes=ASSUMED_NODE_COUNT),)

# Spreads are standard deviations of the logarithm: 0.25 is about a quarter either way.
REPEAT_SPREAD, PEER_SPREAD, MODEL_SPREAD, APPROVAL_SPREAD = 0.25, 0.35, 0.5, 1.0
DRIFT = 0.06  # No amount of history tells us about the next release.
PRIOR_WEIGHT = 2
RECENT = 5
ENOUGH_PEERS = 3
SEEN_AT_ONCE = timedelta(seconds=10)
HIDDEN_WAIT = 5  # An unwatched upgrade this many times slower than usual was waiting.

NORMAL = NormalDist()


class Estimate(NamedTuple):
    """A log-normal time. `shared` is the error that all estimates of a run make together."""

    mean: float
    spread: float = 0
    shared: float = 0
    source: str = GIVEN

    @property
    def median(self) -> float:
        return self.mean * math.exp(-(self.spread**2) / 2)

    def remaining(self, elapsed: float, luck: float) -> float:
        """The time left at quantile `luck`, given that `elapsed` has not been enough."""
        spread = math.hypot(self.spread, self.shared)
        if not spread or not self.mean:
            return max(0, self.mean - elapsed)
        passed = NORMAL.cdf(math.log(elapsed / self.median) / spread) if elapsed > 0 else 0
        passed = min(passed, 0.99)
        quantile = min(max(passed + (1 - passed) * luck, 1e-9), 1 - 1e-9)
        total = self.median * math.exp(spread * NORMAL.inv_cdf(quantile))
        # Far beyond the estimate, the time already taken is the better guide.
        return max(total - elapsed, elapsed * luck / 2 if passed == 0.99 else 0)

    def unusually_long(self, elapsed: float) -> bool:
        return elapsed > self.median * max(1.5, math.exp(2 * math.hypot(self.spread, self.shared)))


class _Sample(NamedTuple):
    past: PastUpgrade
    seconds: float
    modelled: float


class Durations:
    """Estimates for one type of upgrade."""

    def __init__(
        self, upgrade_type: str, history: Iterable[PastUpgrade], clusters: Mapping[str, Cluster]
    ) -> None:
        self._type = upgrade_type
        samples = _samples(history, clusters)
        alike = [each for each in samples if each.past.type == upgrade_type]
        self._own: dict[str, list[float]] = defaultdict(list)
        by_size: dict[int, list[_Sample]] = defaultdict(list)
        for each in sorted(alike, key=lambda each: each.past.completed_at):
            self._own[each.past.cluster_key].append(each.seconds)
            by_size[_size(each.modelled)].append(each)
        self._repeat = _spread(self._own.values(), REPEAT_SPREAD)
        self._shared = math.hypot(DRIFT, self._repeat / math.sqrt(len(alike) or 1))
        self._peers = {
            size: _pace(peers) for size, peers in by_size.items() if len(peers) >= ENOUGH_PEERS
        }
        if alike:
            self._anyone = _pace(alike)
        elif samples:
            # Other types of upgrade still show how far off the model is here.
            self._anyone = _pace(samples)._replace(shared=PEER_SPREAD)
        else:
            self._anyone = Estimate(1, PEER_SPREAD, MODEL_SPREAD, MODEL)

    def of(self, cluster: Cluster | None) -> Estimate:
        if cluster and (own := self._own.get(cluster.key, [])[-RECENT:]):
            spread = self._repeat * math.sqrt(1 + 1 / len(own))
            return Estimate(fmean(own), spread, self._shared, OWN)
        seconds = modelled(cluster, self._type)
        pace = self._peers.get(_size(seconds), self._anyone)
        return Estimate(seconds * pace.mean, pace.spread, pace.shared, pace.source)


def approval_delay(past: Sequence[timedelta]) -> Estimate:
    delays = [max(1.0, delay.total_seconds()) for delay in past]
    if not delays:
        return Estimate(APPROVAL * math.exp(APPROVAL_SPREAD**2 / 2), APPROVAL_SPREAD, 0, MODEL)
    spread = _spread([delays], APPROVAL_SPREAD) * math.sqrt(1 + 1 / len(delays))
    return Estimate(math.exp(fmean(map(math.log, delays)) + spread**2 / 2), spread, 0, OWN)


def modelled(cluster: Cluster | None, upgrade_type: str) -> float:
    """The control plane, then each pool in turn, a batch of nodes at a time."""
    seconds = 0 if upgrade_type == NODE_IMAGE_ONLY else CONTROL_PLANE
    if upgrade_type != CONTROL_PLANE_ONLY:
        pools = list_covered_pools(cluster, upgrade_type) if cluster and cluster.pools else None
        seconds += sum(map(_estimate_pool_seconds, UNREAD_POOLS if pools is None else pools))
    return seconds or BATCH


def _estimate_pool_seconds(pool: Pool) -> int:
    node_count = pool.nodes if pool.is_node_count_known else ASSUMED_NODE_COUNT
    if (settings := pool.blue_green) and node_count:
        # The second set of nodes is created at once, then the first is drained in batches.
        batch_count = math.ceil(node_count / (nodes_in(settings.batch_size, node_count) or 1))
        batch_seconds = BATCH + settings.batch_soak_minutes * 60
        return BATCH + batch_count * batch_seconds + settings.final_soak_minutes * 60
    batch_size = nodes_in(pool.max_surge, node_count) or nodes_in(pool.max_unavailable, node_count)
    return math.ceil(node_count / (batch_size or 1)) * (BATCH + pool.soak_minutes * 60)


@lru_cache(maxsize=4096)
def nodes_in(setting: str, nodes: int) -> int:
    """A surge or unavailability setting as a number of nodes. A percentage rounds up."""
    digits = setting.removesuffix("%")
    amount = int(digits) if digits.isdecimal() else 1
    return min(nodes, math.ceil(amount * nodes / 100) if digits != setting else amount)


def work_began(
    cluster: Cluster | None, upgrade_type: str, started_at: datetime, running_at: datetime | None
) -> datetime | None:
    """When the upgrade itself began, or None if Azure's start may be that of a wait."""
    if running_at:
        # We poll, so Azure's own time is the more exact when the two are close.
        return started_at if running_at - started_at <= SEEN_AT_ONCE else running_at
    if not cluster or cluster.windows is None:
        return None
    if window := cluster.window_for(upgrade_type):
        # After a wait, the lag and the queue of other members hide when it really began.
        opening = window.next_opening(started_at)
        return started_at if opening and opening.start <= started_at else None
    return started_at


def _samples(history: Iterable[PastUpgrade], clusters: Mapping[str, Cluster]) -> list[_Sample]:
    samples = []
    models: dict[tuple[str, str], float] = {}
    for past in history:
        cluster = clusters.get(past.cluster_key)
        began = work_began(cluster, past.type, past.started_at, past.running_at)
        if cluster and began and began < past.completed_at:
            if (key := (cluster.key, past.type)) not in models:
                models[key] = modelled(cluster, past.type)
            samples.append(_Sample(past, (past.completed_at - began).total_seconds(), models[key]))
    paces = [each.seconds / each.modelled for each in samples]
    slowest = HIDDEN_WAIT * (median(paces) if len(paces) >= ENOUGH_PEERS else 1)
    return [
        each for each in samples if each.past.running_at or each.seconds <= slowest * each.modelled
    ]


def _size(seconds: float) -> int:
    """Clusters are similar when the model puts them in the same band, 40% wide."""
    return round(math.log(seconds, 1.4))


def _pace(samples: Sequence[_Sample]) -> Estimate:
    """Real time for each modelled second."""
    paces = [each.seconds / each.modelled for each in samples]
    spread = _spread([paces], PEER_SPREAD)
    return Estimate(fmean(paces), spread, math.hypot(DRIFT, spread / len(paces) ** 0.5), SIMILAR)


def _spread(series: Iterable[Sequence[float]], prior: float) -> float:
    """The variation within each series, pooled, and drawn to `prior` while data is scarce."""
    squares, freedom = PRIOR_WEIGHT * prior**2, PRIOR_WEIGHT
    for values in series:
        logs = [math.log(value) for value in values]
        centre = sum(logs) / len(logs)
        squares += sum((each - centre) ** 2 for each in logs)
        freedom += len(logs) - 1
    return math.sqrt(squares / freedom)
