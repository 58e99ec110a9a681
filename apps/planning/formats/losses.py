"""Narrows an export to what a format can hold, and names what that leaves out."""

from collections import defaultdict
from dataclasses import replace

from apps.planning import reasons
from apps.planning.documents import Document, dig
from apps.planning.formats.resources import (
    FLEET,
    MEMBER,
    PROFILE,
    RUN,
    STRATEGY,
    Bundle,
    FleetDocuments,
    Resource,
)
from apps.planning.formats.values import unused_name
from apps.planning.progress import NOT_STARTED, SKIPPED, Progress
from apps.planning.strategy import MAX_CONCURRENCY, Stages

# Azure Service Operator and Pulumi call older API versions, which end at these fields.
OLD_FIELDS = {
    FLEET: {"hubProfile"},
    MEMBER: {"clusterResourceId", "group"},
    STRATEGY: {"strategy"},
    PROFILE: {"channel", "disabled", "nodeImageSelection", "updateStrategyId"},
    RUN: {"managedClusterUpdate", "strategy", "updateStrategyId"},
}
OLD_STAGE_FIELDS = {"name", "groups", "afterStageWaitInSeconds"}
OLD_CHANNELS = {"NodeImage", "Rapid", "Stable"}

WORDS = {
    "beforeGates": "gates (beforeGates)",
    "afterGates": "gates (afterGates)",
    "maxConcurrency": "concurrency limits (maxConcurrency)",
    "maxAllowedFailures": "failure limits (maxAllowedFailures)",
    "memberSelector": "label selectors (memberSelector), so members are taken by group name",
}
SKIPPED_MEMBERS = "excluded and skipped members, so the deployed run would upgrade them"
MAX_PLACES_NAMED = 10


class Losses:
    def __init__(self) -> None:
        self.places: dict[str, list[str]] = defaultdict(list)

    def sentences(self) -> tuple[str, ...]:
        return tuple(f"{what}: {_listed(places)}" for what, places in self.places.items())

    def record_skips(self, documents: FleetDocuments, bundle: Bundle) -> None:
        """A skip is an action on a run, not a property, so no format holds it."""
        exported_runs = {resource.name for resource in bundle.resources if resource.kind == RUN}
        for run in documents.runs:
            if (run_name := run["name"]) not in exported_runs:
                continue
            progress = Progress.parse(dig(run, "properties", default={}))
            member_names = _list_skipped_members(progress)
            for name in sorted({*member_names, *documents.exclusions.get(run_name, ())}):
                self.places[SKIPPED_MEMBERS].append(f"{name} in run {run_name}")
            if progress.status.state != NOT_STARTED:
                continue  # From the start on, Azure skips some waits by itself.
            for stage in progress.stages:
                if stage.wait_status and stage.wait_status.state == SKIPPED:
                    location = f"after stage {stage.name} of run {run_name}"
                    self.places["skipped waits"].append(location)

    def keep_everything(self, bundle: Bundle) -> Bundle:
        return bundle

    def keep_one_strategy(self, bundle: Bundle) -> Bundle:
        kept = next((each for each in bundle.resources if each.kind == STRATEGY), None)
        for resource in bundle.resources:
            if resource is not kept:
                self.places["anything but one strategy"].append(str(resource))
        return replace(bundle, resources=[kept] if kept else [])

    def keep_old_fields(self, bundle: Bundle) -> Bundle:
        narrowed = map(self._old_resource, bundle.resources)
        return replace(bundle, resources=list(filter(None, narrowed)))

    def keep_pulumi_fields(self, bundle: Bundle) -> Bundle:
        resources = list(self.keep_old_fields(bundle).resources)
        first = resources[0]
        # Pulumi would call such a key as a function, and has no way to escape it.
        if calls := [key for key in first.tags or () if key.lower().startswith("fn::")]:
            self.places["tags named like Pulumi functions"] += calls
            tags = {key: value for key, value in (first.tags or {}).items() if key not in calls}
            resources[0] = replace(first, tags=tags)
        return replace(bundle, resources=resources)

    def _old_resource(self, resource: Resource) -> Resource | None:
        # Without its channel or its images, the resource would upgrade to something else.
        channel = resource.properties.get("channel")
        if channel and channel not in OLD_CHANNELS:
            self.places[f"profiles on the {channel} channel"].append(str(resource))
            return None
        images = dig(resource.properties, "managedClusterUpdate", "nodeImageSelection", "type")
        if images == "Custom":
            self.places["runs with custom node images"].append(str(resource))
            return None
        properties = self._keep(resource.properties, OLD_FIELDS[resource.kind], str(resource))
        if resource.stages:
            properties["strategy"] = {"stages": self._old_stages(resource)}
        return replace(resource, properties=properties)

    def _old_stages(self, resource: Resource) -> Stages:
        taken = {group["name"] for stage in resource.stages for group in stage.get("groups", ())}
        stages = []
        for stage in resource.stages:
            place = f"stage {stage['name']} of {resource}"
            kept = self._keep(stage, OLD_STAGE_FIELDS, place, str(MAX_CONCURRENCY))
            kept["groups"] = [
                self._keep(group, {"name"}, f"group {group['name']} of {resource}", "1")
                for group in stage.get("groups", ())
            ] or [{"name": unused_name(stage["name"], taken)}]
            stages.append(kept)
        return stages

    def _keep(
        self, document: Document, fields: set[str], place: str, default_concurrency: str = ""
    ) -> Document:
        defaults = {"maxConcurrency": default_concurrency, "maxAllowedFailures": "0"}
        for key, value in document.items():
            if key not in fields and value and value != defaults.get(key):
                self.places[WORDS.get(key, key)].append(place)
        return {key: value for key, value in document.items() if key in fields}


def _list_skipped_members(progress: Progress) -> list[str]:
    """Return the members that someone skipped, as opposed to those already up to date."""
    if progress.status.state == NOT_STARTED:
        return [member.name for member in progress.members if member.status.state == SKIPPED]
    member_reasons = reasons.reasons(progress)
    return [name for name, reason in member_reasons.items() if reason == reasons.BY_REQUEST]


def _listed(places: list[str]) -> str:
    more = len(places) - MAX_PLACES_NAMED
    return ", ".join(places[:MAX_PLACES_NAMED]) + (f" and {more} more" if more > 0 else "")
