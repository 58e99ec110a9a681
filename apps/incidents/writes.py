"""Stops that record whether it was we who changed the resource: only that may be undone."""

from apps.accounts.models import User
from apps.fleets.setup import writable
from apps.gateway.azure import Write
from apps.gateway.errors import Rejected
from apps.incidents import rules
from apps.incidents.models import Hold
from apps.operations import services as operations
from apps.operations.models import Operation
from apps.operations.registry import NotYet, Step, is_upgrade_trigger
from apps.planning.channels import Policy
from apps.planning.documents import dig
from apps.runs.writes import Stop
from apps.strategies.models import Profile
from apps.strategies.profile_writes import EditProfile, ProfileStep


class Claiming(Step):
    """`seen` is filled while a write of ours may have arrived. `result` says that it did."""

    def starts_over_after(self, error: Rejected) -> bool:
        self.operation.hold(seen={})
        return error.status in {404, 409, 412}  # Someone else got in first.


class FreezeRun(Claiming, Stop):
    def prepare(self) -> Write | None:
        run = self.fresh()
        if not (run and rules.is_active(run)):
            return None
        self.operation.seen = {"state": run.state}
        return Write("stop", self.resource)

    def took_effect(self) -> bool:
        if halted := super().took_effect():
            self.operation.result = {"changed": bool(self.operation.seen)}
        return halted


class DisableProfile(Claiming, ProfileStep):
    """Writes over whichever version Azure has now, so that an old copy cannot hold it up."""

    def prepare(self) -> Write | None:
        # Listed before the read, so that one that ends in between shows in the read.
        sent = list(operations.pending().filter(key=self.operation.key, sends__gt=0))
        document = self.read()
        if document is None or dig(document, "properties", "disabled"):
            if any(map(is_upgrade_trigger, sent)):
                raise NotYet(1, "Waiting to see whether a change that went out enabled it.")
            return None
        body = writable(document)
        body["properties"]["disabled"] = True
        self.operation.seen = body["properties"]
        self.operation.result = {"replaced_etag": document.get("eTag", "")}
        return Write("put", self.resource, body, document.get("eTag", ""))

    def took_effect(self) -> bool:
        if (document := self.read()) is None:
            return True
        policy = Policy.of(document["properties"])
        if policy.disabled and self.settled(document):
            changed = policy == Policy.of(self.operation.seen)
            self.operation.result |= {"changed": changed, "etag": document.get("eTag", "")}
        return policy.disabled


class EditHeldProfile(EditProfile):
    """An edit whose `etag` was replaced only by a freeze's disable applies to that new version."""

    def prepare(self) -> Write | None:
        holds = Hold.objects.filter(key=self.operation.key, open=True)
        for result in holds.values_list("stop__result", flat=True):
            if result.get("changed") and result.get("replaced_etag") == self.payload["etag"]:
                self.payload = self.payload | {"etag": result["etag"]}
        return super().prepare()


def disable(profile: Profile, *, actor: User | None, reason: str, variant: str) -> Operation:
    return operations.submit(
        rules.DISABLE,
        profile.arm_id,
        actor=actor,
        summary=f"Disable auto-upgrade profile {profile.name} in {profile.fleet.name}",
        variant=variant,
        reason=reason,
        before={"disabled": profile.disabled},
        after={"disabled": True},
    )
