from datetime import datetime, timedelta
from typing import Any, ClassVar, Self

from django.db import models

from apps.accounts.models import User
from apps.jobs.models import Job
from apps.planning.documents import Document, dig, moment
from apps.planning.ids import ResourceId


class Resources[R: Resource](models.QuerySet[R]):
    def present(self) -> Self:
        return self.filter(gone_at=None)

    def visible_to(self, user: User) -> Self:
        return self.filter(user.reach())


class Resource(models.Model):
    """Azure's document, with the facts that lists need copied into columns."""

    resource_id = models.TextField()
    key = models.TextField(unique=True)
    name = models.TextField()
    document = models.JSONField(default=dict)
    digest = models.CharField(max_length=32, blank=True)
    # When the read began that last changed the row. Empty until Azure has shown it.
    changed_at = models.DateTimeField(null=True)
    gone_at = models.DateTimeField(null=True)

    objects: ClassVar[Resources[Self]] = Resources.as_manager()  # type: ignore[assignment]

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    @classmethod
    def identity(cls, resource: ResourceId) -> dict[str, Any]:
        return {"resource_id": resource.text, "key": resource.key, "name": resource.name}

    @classmethod
    def columns(cls, document: Document) -> dict[str, Any]:
        """What to store of a document that Azure sent."""
        return {"document": document}

    def get_updated_columns(self, document: Document) -> dict[str, Any]:
        """Return `columns(document)` for this stored row, which may add its previous values."""
        return self.columns(document)

    @property
    def arm_id(self) -> ResourceId:
        return ResourceId(self.resource_id)

    @property
    def properties(self) -> Document:
        return self.document.get("properties") or {}

    @property
    def etag(self) -> str:
        return self.document.get("eTag") or ""

    @property
    def in_azure(self) -> bool:
        return self.changed_at is not None and self.gone_at is None

    @property
    def modified_by(self) -> str:
        return str(dig(self.document, "systemData", "lastModifiedBy", default=""))

    @property
    def modified_at(self) -> datetime | None:
        return moment(dig(self.document, "systemData", "lastModifiedAt"))


class Subscription(Resource):
    @classmethod
    def columns(cls, document: Document) -> dict[str, Any]:
        name = document.get("displayName") or ResourceId(document["id"]).name
        return {"document": document, "name": name}


class Reading(Job):
    """One thing that we read from Azure again and again, and how that last went."""

    class Kind(models.TextChoices):
        SUBSCRIPTIONS = "subscriptions", "Subscriptions"
        CLUSTERS = "clusters", "Clusters"
        NEXUS = "nexus", "Nexus clusters"
        FLEETS = "fleets", "Fleets"
        MEMBERS = "members", "Members, strategies and profiles"
        RUNS = "runs", "Runs and gates"
        RUN = "run", "Live run"
        VERSIONS = "versions", "Kubernetes versions"
        WINDOWS = "windows", "Maintenance windows"

    kind = models.CharField(max_length=20, choices=Kind)
    key = models.TextField(blank=True)
    # When the last read that succeeded began.
    read_at = models.DateTimeField(null=True)
    # How long that read took.
    duration = models.DurationField(default=timedelta(), db_default=timedelta())
    failed_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("kind", "key", name="one_reading_a_resource")]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.key.rpartition('/')[2]}".strip()
