"""What an export holds, in no format yet: Azure's documents without what Azure fills in."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from apps.planning.documents import Document, dig
from apps.planning.ids import FLEETS, ResourceId
from apps.planning.strategy import Stages
from apps.planning.strategy_rules import preview_fields

FLEET, MEMBER, STRATEGY, PROFILE, RUN = "fleet", "member", "strategy", "profile", "run"
ARM_TYPES = {
    FLEET: FLEETS,
    MEMBER: f"{FLEETS}/members",
    STRATEGY: f"{FLEETS}/updateStrategies",
    PROFILE: f"{FLEETS}/autoUpgradeProfiles",
    RUN: f"{FLEETS}/updateRuns",
}
STABLE_API, PREVIEW_API = "2026-06-01", "2026-06-02-preview"

AZURES_LABELS = "fleet.azure.com/"
READ_ONLY = {
    "autoUpgradeProfileId",
    "autoUpgradeProfileStatus",
    "meshProperties",
    "provisioningState",
    "status",
}
READ_ONLY_IN_HUB = {"fqdn", "kubernetesVersion", "portalFqdn"}


@dataclass(frozen=True, slots=True)
class FleetDocuments:
    """A fleet and what it holds, each as Azure returns it."""

    fleet: Document
    members: Sequence[Document] = ()
    strategies: Sequence[Document] = ()
    profiles: Sequence[Document] = ()
    runs: Sequence[Document] = ()
    # Member names by run name. Azure shows them as skipped only once a worker has sent the skip.
    exclusions: Mapping[str, Sequence[str]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Resource:
    kind: str
    name: str
    properties: Document
    location: str = ""
    tags: Mapping[str, str] | None = None
    identity_type: str = ""
    identity_ids: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def symbol(self) -> str:
        """An identifier that Bicep, Terraform and Pulumi all accept."""
        return FLEET if self.kind == FLEET else re.sub(r"\W", "_", str(self))

    @property
    def stages(self) -> Stages:
        stages: Stages = dig(self.properties, "strategy", "stages", default=[])
        return stages

    @property
    def versioned_type(self) -> str:
        preview = preview_fields(self.stages) or self.properties.get("channel") == "SecurityPatch"
        return f"{ARM_TYPES[self.kind]}@{PREVIEW_API if preview else STABLE_API}"


@dataclass(frozen=True, slots=True)
class Bundle:
    """Either a whole fleet, which comes first, or one strategy for a fleet that exists."""

    name: str
    resources: Sequence[Resource]
    fleet_id: ResourceId | None

    @property
    def creates_fleet(self) -> bool:
        return self.resources[0].kind == FLEET

    @property
    def parent_id(self) -> str:
        """What the first resource is created in: a resource group, or a fleet. Empty if unknown."""
        fleet_id = self.fleet_id.text if self.fleet_id else ""
        return fleet_id.rsplit("/", 4)[0] if self.creates_fleet else fleet_id

    def strategy_of(self, resource: Resource) -> Resource | None:
        """The strategy in this bundle that a profile or run refers to."""
        if "updateStrategyId" not in resource.properties:
            return None
        wanted = ResourceId(resource.properties["updateStrategyId"].lower()).name
        return next((each for each in self._all(STRATEGY) if each.name == wanted), None)

    def prerequisites(self, resource: Resource) -> list[Resource]:
        """A run takes the members that have joined when it is created."""
        return self._all(MEMBER) if resource.kind == RUN else []

    def _all(self, kind: str) -> list[Resource]:
        return [resource for resource in self.resources if resource.kind == kind]


def bundle_strategy(name: str, stages: Stages, fleet_id: ResourceId | None) -> Bundle:
    strategy = Resource(STRATEGY, name, {"strategy": {"stages": _without_nulls(stages)}})
    return Bundle(name, [strategy], fleet_id)


def bundle_fleet(documents: FleetDocuments) -> Bundle:
    by_kind = {
        FLEET: [documents.fleet],
        MEMBER: documents.members,
        STRATEGY: documents.strategies,
        PROFILE: documents.profiles,
        RUN: documents.runs,
    }
    resources = [
        _resource(kind, _without_nulls(document))
        for kind, listed in by_kind.items()
        for document in sorted(listed, key=lambda document: document["name"])
    ]
    return Bundle(documents.fleet["name"], resources, ResourceId(documents.fleet["id"]))


def _resource(kind: str, document: Document) -> Resource:
    properties = _without(document.get("properties", {}), READ_ONLY)
    if "hubProfile" in properties:
        properties["hubProfile"] = _without(properties["hubProfile"], READ_ONLY_IN_HUB)
    labels = properties.pop("labels", {})
    if own := {key: value for key, value in labels.items() if not key.startswith(AZURES_LABELS)}:
        properties["labels"] = own
    if kind == RUN and "strategy" in properties:
        # Azure returns both but accepts only one, and the run's copy is what it follows.
        properties.pop("updateStrategyId", None)
    if kind != FLEET:
        return Resource(kind, document["name"], properties)
    identity_type = dig(document, "identity", "type", default="None")
    return Resource(
        kind,
        document["name"],
        properties,
        location=document.get("location", ""),
        tags=document.get("tags"),
        identity_type="" if identity_type == "None" else identity_type,
        identity_ids=tuple(dig(document, "identity", "userAssignedIdentities", default=())),
    )


def _without(document: Document, keys: set[str]) -> Document:
    return {key: value for key, value in document.items() if key not in keys}


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value
