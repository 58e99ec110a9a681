"""Setting and removing maintenance windows. Each records operations; `writes` sends them."""

import hashlib
import json
from dataclasses import dataclass
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import QuerySet

from apps.accounts.models import Role, User
from apps.clusters import access
from apps.clusters.hubs import HUB_IS_READ_ONLY
from apps.clusters.models import Cluster
from apps.operations import services as operations
from apps.operations.models import Operation
from apps.planning.documents import Document
from apps.planning.errors import Refused
from apps.planning.ids import ResourceId
from apps.planning.window_rules import TITLES, Schedule

SET, REMOVE = "window.set", "window.remove"
MOST_AT_ONCE = 2000


@dataclass(frozen=True, slots=True)
class Selection:
    """The clusters whose window `name` a change would reach, and why it leaves out the others."""

    name: str
    clusters: list[Cluster]
    left_out: list[tuple[Cluster, str]]
    too_many: bool = False

    @property
    def version(self) -> str:
        return version_of(self.name, *self.clusters)


def stored(cluster: Cluster, name: str) -> Document | None:
    return (cluster.windows or {}).get(name.lower())


def topic_of(cluster: Cluster) -> str:
    return f"cluster:{cluster.pk}"


def version_of(name: str, *clusters: Cluster) -> str:
    """Stands in for the eTag that Azure does not give a window."""
    windows = {cluster.pk: stored(cluster, name) for cluster in clusters}
    return hashlib.blake2b(json.dumps(windows, sort_keys=True).encode(), digest_size=8).hexdigest()


def select(clusters: QuerySet[Cluster], name: str, *, actor: User, removing: bool) -> Selection:
    rows = list(clusters.defer(None).defer("document", "agent_pools")[: MOST_AT_ONCE + 1])
    if len(rows) > MOST_AT_ONCE:
        return Selection(name, [], [], too_many=True)
    theirs = access.operated_by(actor).filter(pk__in=[row.pk for row in rows])
    allowed = set(theirs.values_list("pk", flat=True))
    if rows and not allowed:
        actor.require(Role.OPERATOR, rows[0].key)
    changing = set(
        operations.pending().filter(kind__in=[SET, REMOVE]).values_list("key", flat=True)
    )

    def why_not(cluster: Cluster) -> str | None:
        if cluster.pk not in allowed:
            return "You are not an operator of it."
        if cluster.kind != Cluster.Kind.AKS:
            return "Only AKS clusters have maintenance windows."
        if cluster.arm_id.is_hub_cluster:
            return HUB_IS_READ_ONLY
        if not cluster.in_azure or cluster.windows is None:
            return "Its windows have not been read from Azure."
        if _resource(cluster, name).key in changing:
            return "Another change to this window is on its way to Azure."
        return "It has no such window." if removing and stored(cluster, name) is None else None

    reasons = [(row, why_not(row)) for row in rows]
    return Selection(
        name,
        clusters=[row for row, reason in reasons if not reason],
        left_out=[(row, reason) for row, reason in reasons if reason],
    )


def why_not_change(selection: Selection) -> str | None:
    if selection.clusters:
        return None
    if selection.too_many:
        return f"That is more than {MOST_AT_ONCE:,} clusters. Narrow the filter."
    reasons = dict.fromkeys(reason for _, reason in selection.left_out)
    return " ".join(reasons) or "Choose at least one cluster."


@transaction.atomic
def change_window(
    cluster: Cluster, name: str, schedule: Schedule | None, *, actor: User, version: str = ""
) -> Operation:
    """With no schedule, remove it. `version` is that of the window that the person saw."""
    selection = _checked(Cluster.objects.filter(pk=cluster.pk), name, schedule, actor, version)
    return _submit(selection.clusters[0], name, schedule, actor)


@transaction.atomic
def change_windows(
    clusters: QuerySet[Cluster],
    name: str,
    schedule: Schedule | None,
    *,
    actor: User,
    version: str = "",
) -> tuple[UUID, Selection]:
    """The same for many clusters, as one batch of operations."""
    selection, batch = _checked(clusters, name, schedule, actor, version), uuid4()
    for cluster in selection.clusters:
        _submit(cluster, name, schedule, actor, batch)
    return batch, selection


def batch_for(user: User, batch: UUID) -> QuerySet[Operation]:
    return Operation.visible_to(user).filter(batch=batch)


def _checked(
    clusters: QuerySet[Cluster], name: str, schedule: Schedule | None, actor: User, version: str
) -> Selection:
    selection = select(clusters, name, actor=actor, removing=schedule is None)
    if schedule:
        schedule.check()
    if refusal := why_not_change(selection):
        raise Refused(refusal)
    if version and version != selection.version:
        raise Refused("This changed in Azure since you looked. Check it again, then confirm.")
    return selection


def _submit(
    cluster: Cluster, name: str, schedule: Schedule | None, actor: User, batch: UUID | None = None
) -> Operation:
    before = stored(cluster, name)
    after = schedule.applied_to(before) if schedule else None
    return operations.submit(
        SET if schedule else REMOVE,
        _resource(cluster, name),
        actor=actor,
        summary=f"{'Set' if schedule else 'Remove'} the {TITLES[name]} of {cluster.name}",
        topic=topic_of(cluster),
        payload={"cluster": cluster.pk, "before": before, "after": after},
        batch=batch,
        before=before,
        after=after,
    )


def _resource(cluster: Cluster, name: str) -> ResourceId:
    return ResourceId(f"{cluster.resource_id}/maintenanceConfigurations/{name}")
