"""Upgrading a Nexus cluster directly, because Fleet's runs cannot."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet

from apps.accounts.models import User
from apps.clusters import access
from apps.clusters.models import Cluster
from apps.operations import services as operations
from apps.operations.models import Operation
from apps.planning.errors import Invalid, Refused
from apps.planning.versions import Version

UPGRADE = "nexus.upgrade"


@dataclass(frozen=True, slots=True)
class Upgrade:
    operation: Operation
    target: Version
    nodes_arrived: int


@transaction.atomic
def upgrade_nexus(
    cluster: Cluster,
    version: Version | str,
    *,
    actor: User | None,
    topic: str = "",
    reason: str = "",
) -> Operation:
    """The operation is pending until every node runs `version`, which Azure must offer."""
    if actor:
        access.require_operator(actor, cluster)
    if not (target := Version.parse(str(version))):
        raise Invalid({"kubernetes_version": "Give a version such as v1.34.3-2."})
    cluster = Cluster.objects.select_for_update(no_key=True).get(pk=cluster.pk)
    if refusal := why_not_upgrade(cluster, target):
        raise Refused(refusal)
    return operations.submit(
        UPGRADE,
        cluster.arm_id,
        actor=actor,
        summary=f"Upgrade Nexus cluster {cluster.name} to {target}",
        topic=topic,
        payload={"cluster": cluster.pk, "from": cluster.kubernetes_version, "to": str(target)},
        reason=reason,
        before={"kubernetes_version": cluster.kubernetes_version},
        after={"kubernetes_version": str(target)},
    )


def why_not_upgrade(cluster: Cluster, target: Version | None = None) -> str | None:
    if cluster.kind != Cluster.Kind.NEXUS:
        return "Only Nexus clusters are upgraded directly. A run upgrades AKS clusters."
    if not cluster.as_nexus:
        return f"{cluster.name} is not in Azure."
    if upgrades_of(cluster).filter(state=Operation.State.PENDING).exists():
        return "An upgrade of this cluster is under way. Wait until it ends."
    return cluster.as_nexus.why_not_upgrade(target)


def upgrades_of(cluster: Cluster) -> QuerySet[Operation]:
    return Operation.objects.filter(kind=UPGRADE, key=cluster.key)


def latest(cluster: Cluster) -> Upgrade | None:
    operation, nexus = upgrades_of(cluster).first(), cluster.as_nexus
    if not (operation and nexus):
        return None
    target = target_of(operation)
    return Upgrade(operation, target, len(nexus.nodes) - len(nexus.behind(target)))


def target_of(operation: Operation) -> Version:
    target = Version.parse(operation.payload["to"])
    assert target
    return target
