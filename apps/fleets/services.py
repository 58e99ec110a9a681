"""What people can do to a fleet. Each records an operation; `writes` carries it out."""

import re
from dataclasses import asdict

from django.db import transaction

from apps.accounts.models import Role, User
from apps.fleets import rules
from apps.fleets.models import Fleet
from apps.fleets.setup import Setup
from apps.mirror.models import Subscription
from apps.mirror.store import reserve
from apps.operations import services as operations
from apps.planning.errors import Invalid
from apps.planning.formats.values import name_problem
from apps.planning.ids import ResourceId


@transaction.atomic
def create_fleet(
    setup: Setup, *, actor: User, subscription: str, resource_group: str, name: str, location: str
) -> Fleet:
    scope = f"/subscriptions/{subscription}".lower()
    actor.require(Role.OPERATOR, scope)
    location = location.lower().replace(" ", "")  # The portal shows westeurope as West Europe.
    problems = {}
    if not Subscription.objects.present().filter(key=scope).exists():
        problems["subscription"] = "fleetweb does not read a subscription with this ID."
    if not re.fullmatch(r"[-\w.()]{0,89}[-\w()]", resource_group):
        problems["resource_group"] = "Use at most 90 letters, digits and - _ . ( ), not ending in ."
    if problem := name_problem(name, 63):
        problems["name"] = problem
    if not re.fullmatch(r"[a-z0-9]{1,50}", location):
        problems["location"] = "Give an Azure region, such as westeurope."
    if problems:
        raise Invalid(problems)
    body = setup.written_into({"location": location})
    resource = ResourceId.of_fleet(subscription, resource_group, name)
    fleet = reserve(Fleet, resource, location=location, state="Creating")
    operations.submit(
        rules.CREATE,
        resource,
        actor=actor,
        summary=f"Create fleet {name}",
        payload={"body": body},
        after={"location": location, **asdict(setup)},
    )
    return fleet


@transaction.atomic
def edit_fleet(fleet: Fleet, setup: Setup, *, actor: User, etag: str = "") -> Fleet:
    actor.require(Role.OPERATOR, fleet.key)
    rules.check_changeable(fleet, etag)
    body, before = setup.written_into(fleet.document), fleet.setup
    verb, same = "put", Setup.of(body) == before
    if (setup.identities, setup.hub) == (before.identities, before.hub):
        # A PUT would make Azure provision the fleet and its hub again.
        verb, body = "patch", {"tags": dict(setup.tags)}
    operations.submit(
        rules.EDIT,
        fleet.arm_id,
        actor=actor,
        summary=f"Edit fleet {fleet.name}",
        payload={"verb": verb, "body": body, "etag": fleet.etag, "same": same},
        before=asdict(before),
        after=asdict(setup),
    )
    return fleet


@transaction.atomic
def delete_fleet(fleet: Fleet, *, actor: User, confirm: str) -> Fleet:
    actor.require(Role.ADMIN, fleet.key)
    if confirm != fleet.name:
        raise Invalid({"confirm": f"To delete this fleet, give its name: {fleet.name}."})
    rules.check_changeable(fleet)
    members = list(fleet.members.present().values_list("name", flat=True))
    operations.submit(
        rules.DELETE,
        fleet.arm_id,
        actor=actor,
        summary=f"Delete fleet {fleet.name}",
        payload={"etag": fleet.etag},
        before={**asdict(fleet.setup), "members": members},
    )
    return fleet
