"""Where a cluster stands in a campaign. Each is in exactly one bucket."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from apps.planning.estate import Cluster
from apps.planning.reached import GapKind, list_cluster_gaps
from apps.planning.versions import Version

VERIFIED, RUNNING, PLANNED, BLOCKED = "verified", "running", "planned", "blocked"
EXCLUDED, UNCOVERED, UNKNOWN = "excluded", "uncovered", "unknown"
BUCKETS = (VERIFIED, RUNNING, PLANNED, BLOCKED, EXCLUDED, UNCOVERED, UNKNOWN)


class Place(NamedTuple):
    bucket: str
    note: str = ""


@dataclass(frozen=True, slots=True)
class Evidence:
    cluster: Cluster | None  # None if it cannot be read.
    stale: bool = False  # The last try to read it failed.
    running: bool = False
    planned: bool = False
    exclusion: str = ""
    blocker: str = ""
    aside: Place | None = None  # Why the plan has no step for it.


def place_of(evidence: Evidence, target: Version) -> Place:
    cluster = evidence.cluster
    gaps = list_cluster_gaps(cluster, target) if cluster else []
    if evidence.running:
        return Place(RUNNING)
    if cluster and not gaps:
        return Place(VERIFIED)
    if evidence.exclusion:
        return Place(EXCLUDED, evidence.exclusion)
    if evidence.blocker:
        return Place(BLOCKED, evidence.blocker)
    if evidence.aside:
        return evidence.aside
    if not cluster or evidence.stale or any(gap.kind is GapKind.UNKNOWN for gap in gaps):
        return Place(UNKNOWN, "Its versions could not be read.")
    if evidence.planned:
        return Place(PLANNED)
    if all(gap.kind in {GapKind.UPGRADING, GapKind.UNCONFIRMED} for gap in gaps):
        return Place(UNKNOWN, gaps[-1].message)
    failure = next((gap.message for gap in reversed(gaps) if gap.kind is GapKind.FAILED), "")
    return Place(UNCOVERED, f"{failure} No step that is still to run holds it.".strip())


def tally(places: Iterable[Place]) -> dict[str, int]:
    counts = Counter(place.bucket for place in places)
    return {bucket: counts[bucket] for bucket in BUCKETS}


def remaining(counts: dict[str, int]) -> int:
    """The clusters that keep a campaign from being complete."""
    return sum(count for bucket, count in counts.items() if bucket not in {VERIFIED, EXCLUDED})
