"""Asking AKS to evaluate an upgrade. Upgrade Insights lists only what someone has asked for."""

import uuid
from collections.abc import Iterable
from contextlib import suppress

from django.db import transaction
from django.utils import timezone

from apps.accounts.models import Role, User
from apps.evidence.models import Probe
from apps.gateway import azure
from apps.gateway.azure import Write
from apps.operations import registry
from apps.operations import services as operations
from apps.planning import progress as kinds
from apps.planning.digests import compute_digest
from apps.planning.documents import Document
from apps.planning.errors import Refused
from apps.planning.estate import Cluster
from apps.planning.ids import ResourceId
from apps.planning.readiness.sources import INSIGHTS
from apps.planning.versions import Version

EVALUATE = "cluster.evaluate"


@transaction.atomic
def evaluate(
    targets: Iterable[tuple[Cluster, Version | None]], upgrade_type: str, *, actor: User, fleet: str
) -> uuid.UUID:
    """Returns the batch of operations. They change nothing in the clusters."""
    actor.require(Role.OPERATOR, fleet)
    operations.require_writable()
    batch = uuid.uuid4()
    for cluster, version in targets:
        for body in _requests(cluster, upgrade_type, version):
            with suppress(Refused):  # Already on its way.
                operations.submit(
                    EVALUATE,
                    ResourceId(cluster.key),
                    actor=actor,
                    summary=f"Ask AKS to evaluate the upgrade of {cluster.name}",
                    payload={"body": body},
                    variant=compute_digest(body),
                    batch=batch,
                )
    return batch


def _requests(cluster: Cluster, upgrade_type: str, version: Version | None) -> list[Document]:
    if upgrade_type == kinds.NODE_IMAGE_ONLY:
        return [{"upgradeType": "NodeImage", "agentPoolName": pool.name} for pool in cluster.pools]
    scope = "ControlPlaneAndAgentPools" if upgrade_type == kinds.FULL else "ControlPlane"
    return [{"upgradeType": scope, "targetKubernetesVersion": str(version)}]


class Evaluate(registry.Step):
    def prepare(self) -> Write:
        action = ResourceId(f"{self.resource}/generateUpgradeInsights")
        return Write("post", action, self.payload["body"])

    def took_effect(self) -> bool:
        if self.operation.accepted:  # Otherwise it is asked again, which only repeats the check.
            now = timezone.now()
            items = INSIGHTS.fetch(azure, str(self.resource))
            Probe.objects.update_or_create(
                kind=INSIGHTS.kind,
                key=self.resource.key,
                defaults={
                    "items": items,
                    "read_at": now,
                    "due_at": now,
                    "wanted": False,
                    "error": "",
                },
            )
        return self.operation.accepted
