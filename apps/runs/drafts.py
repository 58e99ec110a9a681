"""A run before it exists: checked, placed, and worded for Azure."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from apps.fleets.models import Fleet
from apps.fleets.selectors import roster
from apps.planning import progress as kinds
from apps.planning import wording
from apps.planning.documents import Document
from apps.planning.errors import Invalid, Refused
from apps.planning.placement import Placement, place
from apps.planning.plan import Plan
from apps.planning.progress import Upgrade
from apps.planning.strategy import Stages, parse_stages
from apps.planning.strategy_rules import clean_stages
from apps.planning.versions import Version
from apps.runs.models import Run
from apps.strategies.models import Strategy

UPGRADE_TYPES = (kinds.FULL, kinds.CONTROL_PLANE_ONLY, kinds.NODE_IMAGE_ONLY)
IMAGE_SELECTIONS = (kinds.CONSISTENT, kinds.LATEST)
NOBODY = "This run would upgrade no member. Check its stages and its exclusions."


@dataclass(frozen=True)
class Draft:
    fleet: Fleet
    upgrade: Upgrade
    strategy: Strategy | None
    stages: Stages
    placement: Placement
    # The members to skip before the start, and those of them that are simply not due.
    excluded: frozenset[str]
    not_due: frozenset[str] = frozenset()

    def only(self, due: Collection[str]) -> Draft:
        """The same stages and gates, for just these members."""
        everyone = {each.name for each in (*self.placement.members, *self.placement.left_out)}
        others = everyone - set(due) - self.excluded
        return replace(self.without(others), not_due=frozenset(others))

    def without(self, names: Collection[str]) -> Draft:
        placed = {member.name for member in self.placement.members}
        return replace(self, excluded=self.excluded | placed.intersection(names))

    @cached_property
    def plan(self) -> Plan:
        return Plan.of_placement(self.upgrade, self.stages, self.placement, self.excluded)

    @property
    def body(self) -> Document:
        update: Document = {"upgrade": {"type": self.upgrade.type}}
        if self.upgrade.version:
            update["upgrade"]["kubernetesVersion"] = str(self.upgrade.version)
        if self.upgrade.image_selection:
            update["nodeImageSelection"] = {"type": self.upgrade.image_selection}
        if self.upgrade.image_selection == kinds.CUSTOM:
            images = [{"version": image.name} for image in self.upgrade.images]
            update["nodeImageSelection"]["customNodeImageVersions"] = images
        properties: Document = {"managedClusterUpdate": update}
        if self.strategy:
            properties["updateStrategyId"] = self.strategy.resource_id
        elif self.stages:
            properties["strategy"] = {"stages": self.stages}
        return {"properties": properties}


def draft_run(
    *,
    fleet: Fleet,
    upgrade_type: str,
    kubernetes_version: str | None = None,
    node_image_selection: str | None = None,
    strategy: Strategy | None = None,
    stages: object = None,
    exclude: Sequence[str] = (),
    keep_unknown: bool = False,
) -> Draft:
    upgrade = _upgrade(upgrade_type, kubernetes_version or "", node_image_selection or "")
    chosen = _stages(fleet, strategy, stages, keep_unknown)
    members = roster(fleet)
    if unknown := set(exclude) - {member.name for member in members}:
        raise Invalid({"exclude": f"{fleet.name} has no member named {wording.some(unknown)}."})
    placement = place(parse_stages(chosen), members)
    return Draft(fleet, upgrade, strategy, chosen, placement, frozenset()).without(exclude)


def draft_catch_up(run: Run, due: Collection[str]) -> Draft:
    """The run again for these members, on the same version and, if Azure listed them, images."""
    upgrade = (
        replace(run.upgrade, image_selection=kinds.CUSTOM) if run.upgrade.images else run.upgrade
    )
    placement = place(parse_stages(run.stages), roster(run.fleet))
    return Draft(run.fleet, upgrade, None, run.stages, placement, frozenset()).only(due)


def check_members(placement: Placement, skipped: Collection[str]) -> None:
    if twice := placement.matched_twice:
        names = wording.some(member.name for member in twice)
        raise Refused(f"These stages select {names} more than once. Narrow their selectors.")
    if all(member.name in skipped for member in placement.members):
        raise Refused(NOBODY)


def _upgrade(upgrade_type: str, version_text: str, image_selection: str) -> Upgrade:
    version = Version.parse(version_text)
    if upgrade_type == kinds.NODE_IMAGE_ONLY:
        if version_text:
            raise Invalid({"kubernetes_version": "A node image upgrade takes no version."})
    elif not version or "-" in version_text:
        raise Invalid({"kubernetes_version": "Give a target version, such as 1.36.2."})
    if upgrade_type == kinds.CONTROL_PLANE_ONLY:
        return Upgrade(upgrade_type, version)
    # Consistent by default, so that production gets the images that staging ran.
    return Upgrade(upgrade_type, version, image_selection or kinds.CONSISTENT)


def _stages(fleet: Fleet, strategy: Strategy | None, stages: object, keep_unknown: bool) -> Stages:
    if strategy is None:
        return [] if stages is None else clean_stages(stages, keep_unknown=keep_unknown)
    if stages is not None:
        raise Invalid({"stages": "Give a strategy or stages, not both."})
    if strategy.fleet_id != fleet.pk or not strategy.in_azure:
        raise Invalid({"strategy": f"{fleet.name} has no strategy {strategy.name} in Azure."})
    return strategy.stages
