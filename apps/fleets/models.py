from typing import Any

from django.db import models

from apps.clusters.models import Cluster
from apps.fleets.pairs import own_labels
from apps.fleets.setup import Setup
from apps.mirror.models import Resource
from apps.planning.documents import Document, dig


class Provisioned(Resource):
    state = models.TextField(blank=True)

    class Meta:
        abstract = True

    @classmethod
    def columns(cls, document: Document) -> dict[str, Any]:
        state = dig(document, "properties", "provisioningState", default="")
        return {"document": document, "state": state}

    @property
    def last_error(self) -> str:
        return str(dig(self.properties, "status", "lastOperationError", "message", default=""))


class Fleet(Provisioned):
    location = models.TextField(blank=True)

    class Meta:
        ordering = ["name", "id"]

    @classmethod
    def columns(cls, document: Document) -> dict[str, Any]:
        return super().columns(document) | {"location": dig(document, "location", default="")}

    @property
    def tags(self) -> dict[str, str]:
        return self.document.get("tags") or {}

    @property
    def setup(self) -> Setup:
        return Setup.of(self.document)

    @property
    def hub(self) -> Document | None:
        return self.properties.get("hubProfile")


class Member(Provisioned):
    fleet = models.ForeignKey(Fleet, models.CASCADE, related_name="members")
    cluster = models.ForeignKey(Cluster, models.PROTECT, related_name="memberships")
    group = models.TextField(blank=True)
    labels = models.JSONField(default=dict)

    class Meta:
        ordering = ["name", "id"]

    @classmethod
    def columns(cls, document: Document) -> dict[str, Any]:
        return super().columns(document) | {
            "group": dig(document, "properties", "group", default=""),
            "labels": dig(document, "properties", "labels", default={}),
        }

    @property
    def own_labels(self) -> dict[str, str]:
        return own_labels(self.labels)


class FormerMembership(models.Model):
    """A cluster that was a member, under a name whose row has been used again since."""

    member_key = models.TextField()
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+")
    left_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"{self.member_key} until {self.left_at}"
