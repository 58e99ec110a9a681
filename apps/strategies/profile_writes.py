"""The steps that carry out each change to an auto-upgrade profile."""

from apps.mirror import readings
from apps.mirror.store import abandon
from apps.operations import steps
from apps.operations.models import Operation
from apps.operations.steps import ResourceStep
from apps.planning.channels import SECURITY_PATCH, Policy
from apps.planning.documents import Document, dig
from apps.strategies import refresh
from apps.strategies.models import Profile


class ProfileStep(ResourceStep):
    def read(self) -> Document | None:
        return refresh.profile(self.resource)


class SaveProfile(ProfileStep):
    def __init__(self, operation: Operation) -> None:
        super().__init__(operation)
        # An earlier release queued an image selection that this channel does not take.
        body = self.payload["body"]
        if body["properties"].get("channel") == SECURITY_PATCH:
            properties = {**body["properties"]}
            properties.pop("nodeImageSelection", None)
            self.payload = self.payload | {"body": body | {"properties": properties}}


class CreateProfile(steps.Create, SaveProfile):
    pass


class EditProfile(steps.Edit, SaveProfile):
    def shows_edit(self, document: Document) -> bool:
        found = Policy.of(dig(document, "properties", default={}))
        return found == Policy.of(self.payload["body"]["properties"])


class DeleteProfile(steps.Delete, ProfileStep):
    pass


def finish_profile_write(operation: Operation) -> None:
    if operation.error:
        abandon(Profile, operation.key)
        readings.request(readings.Kind.MEMBERS, [operation.arm_id.parent.key])
