"""What people can do to an auto-upgrade profile. `profile_writes` carries it out."""

from dataclasses import asdict, replace

from django.db import transaction
from django.db.models import QuerySet

from apps.accounts.models import Role, User
from apps.fleets.models import Fleet
from apps.fleets.rules import check_api_version, check_changeable, check_in_azure
from apps.fleets.setup import writable
from apps.fleets.target_versions import require_offered_version
from apps.mirror.store import reserve
from apps.operations import services as operations
from apps.operations.models import Operation
from apps.planning.channels import SECURITY_PATCH, Policy
from apps.planning.errors import Invalid
from apps.planning.formats.values import name_problem
from apps.planning.ids import ResourceId
from apps.planning.versions import Version
from apps.strategies.models import Profile, Strategy

CREATE, EDIT, DELETE = "profile.create", "profile.edit", "profile.delete"


@transaction.atomic
def create_profile(
    fleet: Fleet, policy: Policy, *, actor: User, name: str, strategy: Strategy | None
) -> Profile:
    actor.require(Role.OPERATOR, fleet.key)
    if problem := name_problem(name):
        raise Invalid({"name": problem})
    policy.check()
    _check_target_offered(policy, fleet)
    _check_channels(policy)
    check_in_azure(fleet)
    if strategy and (strategy.fleet_id != fleet.pk or not strategy.in_azure):
        raise Invalid({"strategy": f"{fleet.name} has no strategy {strategy.name} in Azure."})
    properties = policy.written_into({"updateStrategyId": strategy.resource_id} if strategy else {})
    resource = ResourceId(f"{fleet.resource_id}/autoUpgradeProfiles/{name}")
    columns = {"channel": policy.channel, "disabled": policy.disabled}
    profile = reserve(Profile, resource, fleet=fleet, strategy=strategy, **columns)
    operations.submit(
        CREATE,
        resource,
        actor=actor,
        summary=f"Create auto-upgrade profile {name} in {fleet.name}",
        payload={"body": {"properties": properties}},
        after=properties,
    )
    return profile


@transaction.atomic
def edit_profile(profile: Profile, policy: Policy, *, actor: User, etag: str = "") -> Profile:
    actor.require(Role.OPERATOR, profile.key)
    if policy.disabled:  # An edit that waits for approval or a freeze must not delay this.
        why = f"Cancelled, because {actor} disabled the profile."
        operations.cancel_unsent(list_held_edits(profile), why=why)
    check_changeable(profile, etag)
    before, verb = profile.policy, "Edit"
    if policy == replace(before, disabled=not before.disabled):
        # Nothing that Azure already holds may keep someone from switching a profile off.
        verb = "Disable" if policy.disabled else "Enable"
    else:
        policy.check()
    if policy.target_kubernetes_version != before.target_kubernetes_version:
        _check_target_offered(policy, profile.fleet)
    _check_channels(before, policy)
    body = writable(profile.document)
    body["properties"] = policy.written_into(body["properties"])
    operations.submit(
        EDIT,
        profile.arm_id,
        actor=actor,
        summary=f"{verb} auto-upgrade profile {profile.name} in {profile.fleet.name}",
        payload={"verb": "put", "body": body, "etag": profile.etag, "same": policy == before},
        before=asdict(before),
        after=asdict(policy),
    )
    return profile


@transaction.atomic
def delete_profile(profile: Profile, *, actor: User) -> Profile:
    actor.require(Role.OPERATOR, profile.key)
    check_changeable(profile)
    operations.submit(
        DELETE,
        profile.arm_id,
        actor=actor,
        summary=f"Delete auto-upgrade profile {profile.name} from {profile.fleet.name}",
        payload={"etag": profile.etag},
        before=writable(profile.document)["properties"],
    )
    return profile


def list_held_edits(profile: Profile) -> QuerySet[Operation]:
    return operations.pending().filter(key=profile.key, kind=EDIT, held=True)


def _check_target_offered(policy: Policy, fleet: Fleet) -> None:
    if version := Version.parse(policy.target_kubernetes_version):
        require_offered_version(version, [fleet], field="target_kubernetes_version")


def _check_channels(*policies: Policy) -> None:
    channels = {policy.channel for policy in policies}
    check_api_version(f"the {name} channel" for name in channels & {SECURITY_PATCH})
