"""The steps that carry out each change to a fleet or a member."""

from apps.accounts.models import Role, User
from apps.fleets import refresh, rules
from apps.fleets.models import Fleet, Member
from apps.fleets.pairs import own_labels
from apps.fleets.setup import Setup
from apps.gateway import azure
from apps.gateway.azure import Write
from apps.mirror import readings
from apps.mirror.store import abandon
from apps.operations import services as operations
from apps.operations import steps
from apps.operations.models import Operation
from apps.operations.registry import NotYet
from apps.operations.steps import ResourceStep
from apps.planning.documents import Document, dig
from apps.planning.errors import Refused
from apps.planning.progress import MOVING, Progress


class FleetStep(ResourceStep):
    def read(self) -> Document | None:
        return refresh.fleet(self.resource)


class CreateFleet(steps.Create, FleetStep):
    pass


class EditFleet(steps.Edit, FleetStep):
    def shows_edit(self, document: Document) -> bool:
        found, sent = Setup.of(document), Setup.of(self.payload["body"])
        if self.payload["verb"] == "patch":
            return found.tags == sent.tags
        same_hub = bool(found.hub) == bool(sent.hub)  # Azure fills in a hub's defaults.
        return same_hub and (found.tags, found.identities) == (sent.tags, sent.identities)


class DeleteFleet(steps.Delete, FleetStep):
    def prepare(self) -> Write | None:
        if write := super().prepare():
            # A profile or a colleague may have started a run since we last listed them.
            runs = azure.list_in_fleet(self.resource, "updateRuns")
            if refusal := rules.why_runs_hold(run["name"] for run in runs if _moves(run)):
                raise Refused(refusal)
        return write


class MemberStep(ResourceStep):
    def read(self) -> Document | None:
        return refresh.member(self.resource)


class Join(steps.Create, MemberStep):
    def prepare(self) -> Write | None:
        if operations.pending().filter(key=self.resource.parent.key).exists():
            raise NotYet(3, "Waiting for a change to the fleet to finish.")
        return super().prepare()


class EditMember(steps.Edit, MemberStep):
    def __init__(self, operation: Operation) -> None:
        super().__init__(operation)
        # An earlier release queued Azure's own labels too, including a stale group label.
        properties = self.payload["body"]["properties"]
        if "labels" in properties:
            properties = properties | {"labels": own_labels(properties["labels"])}
            self.payload = self.payload | {"body": {"properties": properties}}

    def shows_edit(self, document: Document) -> bool:
        found = dig(document, "properties", default={})
        return _assigned(found) == _assigned(found | self.payload["body"]["properties"])


class Leave(steps.Delete, MemberStep):
    pass


def _moves(run: Document) -> bool:
    return Progress.parse(dig(run, "properties", default={})).status.state in MOVING


def _assigned(properties: Document) -> tuple[str, dict[str, str]]:
    return dig(properties, "group", default=""), own_labels(dig(properties, "labels", default={}))


def get_fleet_deletion_conflict(operation: Operation) -> str | None:
    fleet = operation.arm_id.parent
    is_deleting = operations.pending().filter(key=fleet.key, kind=rules.DELETE).exists()
    return f"The fleet {fleet.name} is being deleted." if is_deleting else None


def has_role_on_fleet_and_cluster(user: User, role: Role, operation: Operation) -> bool:
    cluster_key = operation.payload["body"]["properties"]["clusterResourceId"].lower()
    return user.can(role, operation.key) and user.can(role, cluster_key)


def finish_fleet_write(operation: Operation) -> None:
    abandon(Fleet, operation.key)
    # The listing is what starts, or ends, the readings of a fleet's members and runs.
    readings.request(readings.Kind.FLEETS, [readings.subscription_key(operation.key)])


def finish_member_write(operation: Operation) -> None:
    if operation.error:
        abandon(Member, operation.key)
        readings.request(readings.Kind.MEMBERS, [operation.arm_id.parent.key])
