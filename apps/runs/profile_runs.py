"""Having Azure generate a profile's run. The run is never started here."""

from django.db import transaction

from apps.accounts.models import Role, User
from apps.fleets.models import Fleet
from apps.fleets.rules import check_in_azure
from apps.gateway.azure import Reply, Write
from apps.operations import registry
from apps.operations import services as operations
from apps.operations.models import Operation
from apps.planning.ids import ResourceId
from apps.runs import refresh
from apps.runs.models import Run
from apps.strategies.models import Profile

GENERATE = "profile.generate"


@transaction.atomic
def generate_run(profile: Profile, *, actor: User) -> Operation:
    """Once it is done, the operation's `result` has the `run`, and whether it `existed`."""
    actor.require(Role.OPERATOR, profile.key)
    check_in_azure(profile)
    return operations.submit(
        GENERATE,
        profile.arm_id,
        actor=actor,
        summary=f"Generate a run from profile {profile.name} in {profile.fleet.name}",
    )


class Generate(registry.Step):
    def prepare(self) -> Write | None:
        self.operation.seen = {"runs": self._runs_of_profile()}
        return Write("generate", self.resource)

    def answered(self, reply: Reply) -> None:
        # The status of a long-running operation has an ID too, which is not a run's.
        named = str(reply.document.get("id"))
        if named.lower().startswith(f"{self.resource.parent.key}/updateruns/"):
            self.operation.result = {"resource_id": named}

    def took_effect(self) -> bool:
        earlier = self.operation.seen["runs"]
        named = self.operation.result.get("resource_id") or next(
            (key for key in self._runs_of_profile() if key not in earlier), None
        )
        if not named or not refresh.run(ResourceId(named)):
            return False
        run = Run.objects.get(key=named.lower())
        self.operation.result = {
            "run": run.pk,
            "resource_id": run.resource_id,
            "existed": run.key in earlier,
        }
        return True

    def _runs_of_profile(self) -> list[str]:
        fleet = Fleet.objects.get(key=self.resource.parent.key)
        refresh.runs(fleet)
        runs = fleet.runs.present().filter(profile_key=self.resource.key)
        return list(runs.values_list("key", flat=True))
