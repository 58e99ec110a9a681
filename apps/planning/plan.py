"""What a person confirms before a start, and how the run in Azure differs from it."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from apps.planning import wording
from apps.planning.documents import Document, dig
from apps.planning.placement import Placement
from apps.planning.progress import SKIPPED, Progress, Upgrade
from apps.planning.strategy import Stages, parse_stages
from apps.planning.versions import Version


@dataclass(frozen=True, slots=True)
class Plan:
    """Plain values, so that an operation can store it."""

    upgrade_type: str
    version: str
    stages: Stages
    # For each member to upgrade: its stage, group and cluster.
    seats: dict[str, str]

    @staticmethod
    def of_placement(
        upgrade: Upgrade, stages: Stages, placement: Placement, left_out: Collection[str]
    ) -> Plan:
        seats = {
            member.name: _seat(stages, index, group.group.name, member.cluster_key)
            for index, stage in enumerate(placement.stages)
            for group in stage.groups
            for member in group.members
            if member.name not in left_out
        }
        return Plan(upgrade.type, str(upgrade.version or ""), stages, seats)

    @staticmethod
    def of_run(properties: Document, *, with_skipped: bool = False) -> Plan:
        upgrade = Upgrade.parse(properties)
        stages = dig(properties, "strategy", "stages", default=[])
        seats = {
            member.name: _seat(stages, index, group.name, member.cluster_key)
            for index, stage in enumerate(Progress.parse(properties).stages)
            for group in stage.groups
            for member in group.members
            if with_skipped or member.status.state != SKIPPED
        }
        return Plan(upgrade.type, str(upgrade.version or ""), stages, seats)

    @property
    def cluster_keys(self) -> set[str]:
        return {seat.rpartition(":")[2] for seat in self.seats.values()}

    @property
    def digest(self) -> str:
        facts = (
            self.upgrade_type,
            self.version,
            parse_stages(self.stages),
            sorted(self.seats.items()),
        )
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]

    def differences(self, properties: Document) -> Iterator[str]:
        """A member skipped since is no difference: it only makes the run smaller."""
        actual, whole = Plan.of_run(properties), Plan.of_run(properties, with_skipped=True)
        version = Version.parse(actual.version)
        accepted = {actual.version, str(version.line) if version else ""}
        if actual.upgrade_type != self.upgrade_type or self.version not in accepted:
            yield f"it upgrades to {Upgrade.parse(properties)}"
        if parse_stages(actual.stages) != parse_stages(self.stages):
            yield "its stages, gates or limits differ"
        if added := actual.seats.keys() - self.seats.keys():
            yield f"it also holds {wording.some(added)}"
        if missing := self.seats.keys() - whole.seats.keys():
            yield f"it lacks {wording.some(missing)}"
        if moved := [
            name for name, seat in actual.seats.items() if self.seats.get(name, seat) != seat
        ]:
            yield f"it has another group or cluster for {wording.some(moved)}"


def _seat(stages: Stages, index: int, group: str, cluster_key: str) -> str:
    # Azure makes up a name for the group of a stage that lists none.
    named = index < len(stages) and stages[index].get("groups")
    return f"{index}:{group if named else ''}:{cluster_key}"
