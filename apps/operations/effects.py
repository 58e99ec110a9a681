"""What an operation does to which clusters. Authorization decides from this alone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property


class Effect(StrEnum):
    START = "start"
    # The upgrade was authorized earlier, and this write lets it continue.
    RELEASE = "release"
    REMOVE_GATE = "remove_gate"
    SHORTEN_WAIT = "shorten_wait"
    CHANGE_WINDOW = "change_window"


@dataclass(frozen=True, slots=True)
class AffectedCluster:
    key: str
    name: str
    effect: Effect
    # Its stage in the run. None for a cluster that is joining and could land in any stage.
    stage: str | None = ""
    # Whether, after the write, an undecided approval gate is directly before the cluster.
    has_gate_ahead: bool = False
    # The policies under which a gate directly before the cluster has already been approved.
    approved_policy_ids: frozenset[int] = frozenset()
    # Set for a Nexus cluster only: the key of the Arc resource through which it can join a fleet.
    arc_key: str | None = None

    @property
    def keys(self) -> set[str]:
        """Every resource key under which a policy or a freeze may cover this cluster."""
        return {key for key in (self.key, self.arc_key) if key}


@dataclass(frozen=True)
class AffectedClusters:
    """The clusters whose upgrade a write starts, releases or brings closer."""

    # The fleet whose approvers decide, or the cluster's own key if it is in no fleet.
    scope_key: str = ""
    # Called on first use, because it may lay out a whole fleet.
    list_clusters: Callable[[], Iterable[AffectedCluster]] = tuple
    # Whether upgrades can begin as a direct result of the write.
    is_trigger: bool = False
    # The run whose plan approvers vote on, and the gate that the write opens.
    run_id: int | None = None
    gate_id: int | None = None

    @cached_property
    def clusters(self) -> list[AffectedCluster]:
        return list(self.list_clusters())


def get_no_clusters(operation: object) -> AffectedClusters:
    """For a kind of operation that can never start an upgrade or bring one closer."""
    return AffectedClusters()
