import json
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any

from django.db import models

from apps.clusters.columns import derive_columns
from apps.clusters.secrets import without_secrets
from apps.mirror.memory import per_version
from apps.mirror.models import Resource
from apps.planning import estate, nexus
from apps.planning.catalogue import Catalogue
from apps.planning.documents import Document, dig
from apps.planning.ids import ResourceId
from apps.planning.success_history import apply_history
from apps.planning.support import Support
from apps.planning.windows import Window

KINDS = {"microsoft.kubernetes/connectedclusters": estate.ARC, nexus.TYPE: estate.NEXUS}


class Cluster(Resource):
    """A row with no document stands for a member's cluster that we cannot read."""

    class Kind(models.TextChoices):
        AKS = estate.AKS, "AKS"
        NEXUS = estate.NEXUS, "Nexus"
        ARC = estate.ARC, "Arc"

    kind = models.CharField(max_length=10, choices=Kind)
    subscription = models.TextField(db_index=True)
    location = models.TextField(blank=True)
    # As reported, which is the target from the moment an upgrade starts.
    kubernetes_version = models.TextField(blank=True)
    # False while the state of the control plane or a pool leaves its reported version in doubt.
    version_confirmed = models.BooleanField(null=True)
    # See apps/planning/success_history.py.
    success_history = models.JSONField(default=dict)
    # These two stay on the previous version until an upgrade has succeeded.
    minor = models.TextField(blank=True)
    version_order = models.BigIntegerField(default=0)
    state = models.TextField(blank=True)
    lts = models.BooleanField(default=False)
    node_count = models.IntegerField(default=0)
    trailing_pools = models.IntegerField(default=0)

    # The properties of each maintenance configuration, by its name in lower case.
    windows = models.JSONField(null=True)
    windows_read_at = models.DateTimeField(null=True)
    # Empty means now. Earlier times are read first.
    windows_due_at = models.DateTimeField(null=True)

    # Nexus only: its agent pools, which Azure lists apart, and the Arc cluster that stands for it.
    agent_pools = models.JSONField(null=True)
    agent_pools_read_at = models.DateTimeField(null=True)
    arc_key = models.TextField(blank=True, default="")
    # Arc only: the Nexus cluster that it stands for, and whose version and location it shows.
    nexus_cluster = models.ForeignKey("self", models.SET_NULL, null=True, related_name="arcs")

    class Meta:
        ordering = ["name", "id"]
        # The rows are large, so lists and counts of the whole estate read these instead.
        indexes = [
            models.Index(fields=["name"], name="clusters_by_name"),
            models.Index(
                fields=[
                    *("minor", "kind", "lts", "location", "gone_at"),
                    *("version_order", "trailing_pools", "nexus_cluster", "version_confirmed"),
                ],
                name="clusters_at_a_glance",
            ),
        ]

    @classmethod
    def identity(cls, resource: ResourceId) -> dict[str, Any]:
        kind = KINDS.get(resource.type, estate.AKS)
        return super().identity(resource) | {"kind": kind, "subscription": resource.subscription}

    @classmethod
    def columns(cls, document: Document) -> dict[str, Any]:
        return {"document": without_secrets(document), **derive_columns(document, {})}

    def get_updated_columns(self, document: Document) -> dict[str, Any]:
        # A cluster that was deleted and created again has no history.
        history = self.success_history if self.in_azure else {}
        return {"document": without_secrets(document), **derive_columns(document, history)}

    @cached_property
    def facts(self) -> estate.Cluster | None:
        """What the planning rules work on. None if we cannot read the cluster."""
        if not self.in_azure:
            return None
        if self.kind == self.Kind.NEXUS:
            return apply_history(self.success_history, nexus.facts(self.document, self.agent_pools))
        cluster = estate.Cluster.of_aks(self.document, self.schedules)
        return apply_history(self.success_history, cluster)

    @cached_property
    def as_nexus(self) -> nexus.Nexus | None:
        readable = self.kind == self.Kind.NEXUS and self.in_azure
        return nexus.Nexus.parse(self.document) if readable else None

    @cached_property
    def schedules(self) -> dict[str, Window] | None:
        if self.windows is None:
            return None
        return {name: _window(json.dumps(each)) for name, each in self.windows.items()}

    @property
    def requested_version(self) -> str:
        return str(dig(self.properties, "kubernetesVersion", default=""))

    @property
    def region_key(self) -> str:
        return Region.key_for(self.subscription, self.location)


class Region(Resource):
    """The Kubernetes versions that a subscription is offered in one location."""

    @staticmethod
    def key_for(subscription: str, location: str) -> str:
        return f"/subscriptions/{subscription}/locations/{location}"

    @cached_property
    @per_version(most=4096)
    def catalogue(self) -> Catalogue:
        return _catalogue(json.dumps(self.document.get("values")))

    @classmethod
    def catalogues(cls, keys: Iterable[str]) -> dict[str, Catalogue]:
        rows = cls.objects.filter(key__in=keys).only("key", "digest")
        return {row.key: row.catalogue for row in rows}


class SupportCorrection(models.Model):
    """An admin's dates for one minor, which replace those that ship with fleetweb."""

    minor = models.CharField(max_length=10, unique=True)
    released = models.DateField()
    ends = models.DateField()
    lts_ends = models.DateField()
    reason = models.TextField(blank=True)
    corrected_by = models.CharField(max_length=150)
    corrected_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Support dates of {self.minor}"

    @property
    def dates(self) -> Support:
        return Support(self.released, self.ends, self.lts_ends)


@lru_cache(maxsize=64)
def _catalogue(values: str) -> Catalogue:
    """Most regions offer the same versions, and so share a catalogue."""
    return Catalogue.parse({"values": json.loads(values)})


@lru_cache(maxsize=4096)
def _window(properties: str) -> Window:
    return Window.parse(json.loads(properties))
