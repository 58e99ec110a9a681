"""How FLEETWEB_SYNC_CONCURRENCY is divided, so that no kind of read can use up another's share."""

from dataclasses import dataclass

from django.conf import settings


@dataclass(frozen=True, slots=True)
class Capacity:
    """Numbers of simultaneous reads."""

    active_runs: int
    run_listings: int
    probes: int
    inventory: int


def get_capacity() -> Capacity:
    total = settings.SYNC_CONCURRENCY
    active_runs, run_listings, probes = (max(1, total * share // 16) for share in (3, 6, 2))
    return Capacity(active_runs, run_listings, probes, total - active_runs - run_listings - probes)
