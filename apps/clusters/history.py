"""A cluster's past upgrades: its turns in Fleet's runs, and Nexus upgrades."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from apps.accounts.models import User
from apps.clusters.models import Cluster
from apps.clusters.upgrades import upgrades_of
from apps.operations.models import Operation
from apps.planning import progress as states

STATES: dict[str, str] = {
    Operation.State.PENDING: states.RUNNING,
    Operation.State.DONE: states.COMPLETED,
    Operation.State.FAILED: states.FAILED,
}


@dataclass(frozen=True, slots=True)
class PastUpgrade:
    target: str
    state: str
    started_at: datetime | None
    ended_at: datetime | None
    run: Any = None
    operation: Operation | None = None


def history(cluster: Cluster, user: User, turns: QuerySet[Any]) -> list[PastUpgrade]:
    """Newest first. `turns` are the rows of ClusterUpgrade, which belongs to an app above."""
    own = turns.filter(user.reach("run__key"), cluster_key=cluster.key)
    return [
        *(
            PastUpgrade(each.run.target, each.state, each.started_at, each.ended_at, run=each.run)
            for each in own.select_related("run").defer("run__document")
        ),
        *(
            PastUpgrade(
                each.payload["to"],
                STATES[each.state],
                each.created_at,
                each.finished_at,
                operation=each,
            )
            for each in upgrades_of(cluster)
        ),
    ]
