"""What a forecast is made from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from apps.planning.catalogue import Catalogue
from apps.planning.estate import Cluster
from apps.planning.paths import Region
from apps.planning.placement import Placement
from apps.planning.progress import Progress, Upgrade
from apps.planning.windows import Span


@dataclass(frozen=True, slots=True)
class PastUpgrade:
    """A member that Completed. Azure's `started_at` may be when it began to wait."""

    cluster_key: str
    type: str
    started_at: datetime
    completed_at: datetime
    running_at: datetime | None = None  # When we saw it turn Running, if we did.


@dataclass(frozen=True, slots=True)
class History:
    upgrades: Sequence[PastUpgrade] = ()
    approvals: Sequence[timedelta] = ()  # From a gate's opening to its approval.


@dataclass(frozen=True, slots=True)
class Assumptions:
    """The user's own figures. Each replaces an estimate, and its uncertainty with it."""

    minutes_per_cluster: float | None = None
    approval_minutes: float | None = None
    window_lag_minutes: float | None = None


@dataclass(frozen=True, slots=True)
class Rollout:
    upgrade: Upgrade
    run: Placement | Progress  # A run that is planned, or one that exists.
    start: datetime  # For a run under way, now.
    clusters: Mapping[str, Cluster]  # By key. Those of `history` count too.
    catalogues: Mapping[Region, Catalogue] = field(default_factory=dict)
    excluded: Collection[str] = frozenset()
    history: History = History()
    assumptions: Assumptions = Assumptions()
    freezes: Sequence[Span] = ()
    # By member name: when we saw it turn Running.
    running_since: Mapping[str, datetime] = field(default_factory=dict)
