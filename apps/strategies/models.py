from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import models

from apps.fleets.models import Fleet
from apps.gateway.errors import explain
from apps.mirror.models import Resource
from apps.planning.channels import Policy
from apps.planning.documents import Document, dig, moment
from apps.planning.strategy import Stages


class Strategy(Resource):
    fleet = models.ForeignKey(Fleet, models.CASCADE, related_name="strategies")

    class Meta:
        ordering = ["name", "id"]

    @property
    def stages(self) -> Stages:
        return list(dig(self.properties, "strategy", "stages", default=[]))


@dataclass(frozen=True, slots=True)
class Trigger:
    """Azure's attempt to create and start a run after a release."""

    at: datetime | None
    status: str
    versions: list[str]
    error: str
    message: str


class Profile(Resource):
    fleet = models.ForeignKey(Fleet, models.CASCADE, related_name="profiles")
    strategy = models.ForeignKey(Strategy, models.SET_NULL, null=True, related_name="profiles")
    channel = models.TextField(blank=True)
    disabled = models.BooleanField(default=False)

    class Meta:
        ordering = ["name", "id"]
        verbose_name = "auto-upgrade profile"

    @classmethod
    def columns(cls, document: Document) -> dict[str, Any]:
        return {
            "document": document,
            "channel": dig(document, "properties", "channel", default=""),
            "disabled": bool(dig(document, "properties", "disabled")),
        }

    @property
    def policy(self) -> Policy:
        return Policy.of(self.properties or {"channel": self.channel, "disabled": self.disabled})

    @property
    def last_trigger(self) -> Trigger | None:
        status = self.properties.get("autoUpgradeProfileStatus")
        if not dig(status, "lastTriggeredAt") and not dig(status, "lastTriggerStatus"):
            return None
        return Trigger(
            at=moment(dig(status, "lastTriggeredAt")),
            status=dig(status, "lastTriggerStatus", default=""),
            versions=dig(status, "lastTriggerUpgradeVersions", default=[]),
            error=explain(dig(status, "lastTriggerError"))[1],
            message=dig(status, "lastTriggerMessage", default=""),
        )
