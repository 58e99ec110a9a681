"""Fleets and their members, whose writes are long-running."""

import re
from collections.abc import Callable

from apps.simulator import runs
from apps.simulator.resources import Resource
from apps.simulator.routes import hubs
from apps.simulator.routes.calls import CONTAINERS, GROUP, SUBSCRIPTION, Call, Routes
from apps.simulator.routes.subscriptions import TENANT
from apps.simulator.state import Fleet
from apps.simulator.strategies import check_name
from apps.simulator.wire import ArmError, Document, Reply, compact, conflict, invalid

FLEET = f"{GROUP}/{CONTAINERS}/fleets/<fleet>"
POLL_API = "2016-03-30"
MAX_MEMBERS = 1000
OWN_LABELS = "fleet.azure.com/"
GROUP_LABEL = f"{OWN_LABELS}group"
CLUSTER_ID = re.compile(
    r"/subscriptions/([^/]+)/resourceGroups/([^/]+)/providers/"
    r"Microsoft\.(?:ContainerService/managedClusters|(Kubernetes)/connectedClusters)/([^/]+)",
    re.IGNORECASE,
)


def list_fleets(call: Call) -> Reply:
    return call.page(call.under_scope(call.azure.fleets), Fleet.document)


def get_fleet(call: Call) -> Reply:
    return Reply(call.root(call.azure.fleets).document())


def put_fleet(call: Call) -> Reply:
    existing = call.azure.fleets.get(call.path.lower())
    call.check_etag(existing.etag if existing else None)
    check_name(call.name, 63)
    fleet = existing or Fleet(call.path, call.azure.guid())
    region = call.body["location"]
    if region != fleet.envelope.get("location", region):
        raise ArmError(409, "InvalidResourceLocation", "A fleet cannot move to another location.")
    hub = (call.body.get("properties") or {}).get("hubProfile")
    if hub is None and "hubProfile" in fleet.properties:
        raise invalid("A fleet's hub cannot be removed.")
    _refuse_if_going(fleet)
    identity = call.body.get("identity") or fleet.envelope.get("identity")
    if hub is not None:
        hubs.validate_hub(hub, identity)
    fleet.envelope = compact(
        location=region, tags=call.body.get("tags") or None, identity=_identity(fleet, identity)
    )
    if hub is not None and "hubProfile" not in fleet.properties:
        fleet.properties["hubProfile"] = hubs.create_hub(call, fleet, hub)
    call.azure.fleets[call.path.lower()] = fleet
    return _provision(call, fleet, fleet, "Updating" if existing else "Creating")


def patch_fleet(call: Call) -> Reply:
    fleet = call.root(call.azure.fleets)
    call.check_etag(fleet.etag)
    identity = _identity(fleet, call.body.get("identity"))
    fleet.envelope |= compact(tags=call.body.get("tags"), identity=identity)
    fleet.sign(call.author, call.azure.now)
    return Reply(fleet.document())


def delete_fleet(call: Call) -> Reply:
    azure = call.azure
    if not (fleet := azure.fleets.get(call.path.lower())):
        return Reply(status=204)
    call.check_etag(fleet.etag)

    def remove() -> None:
        for run in list(fleet.runs.values()):
            runs.discard(fleet, run)
        for member in list(fleet.members.values()):
            _leave(call, fleet, member)
        if azure.fleets.get(fleet.id.lower()) is fleet:
            del azure.fleets[fleet.id.lower()]
            azure.clusters.pop(hubs.get_hub_cluster_id(fleet).lower(), None)

    return _provision(call, fleet, fleet, "Deleting", remove)


def list_members(call: Call) -> Reply:
    return call.page(call.root(call.azure.fleets).members, Resource.document)


def get_member(call: Call) -> Reply:
    return Reply(call.child(call.root(call.azure.fleets).members).document())


def put_member(call: Call) -> Reply:
    fleet = call.root(call.azure.fleets)
    existing = fleet.members.get(call.child_name)
    call.check_etag(existing.etag if existing else None)
    check_name(call.name)
    properties = call.body["properties"]
    cluster_id = properties["clusterResourceId"]
    member = existing or _new_member(call, fleet, cluster_id)
    if member.properties["clusterResourceId"].lower() != cluster_id.lower():
        raise invalid("A member's clusterResourceId cannot be changed.")
    _refuse_if_going(member)
    _assign(member, {"group": None, "labels": None, **properties})
    fleet.members[call.name] = call.azure.member_of_cluster[cluster_id.lower()] = member
    return _provision(call, fleet, member, "Updating" if existing else "Joining")


def patch_member(call: Call) -> Reply:
    member = call.child(call.root(call.azure.fleets).members)
    call.check_etag(member.etag)
    changes = call.body.get("properties") or {}
    group = changes.get("group", member.properties.get("group"))
    if (changes.get("labels") or {}).get(GROUP_LABEL, group) != group:
        raise invalid(f"The label {GROUP_LABEL} must match the member's group.")
    _assign(member, changes)
    member.sign(call.author, call.azure.now)
    return Reply(member.document())


def delete_member(call: Call) -> Reply:
    fleet = call.root(call.azure.fleets)
    if not (member := fleet.members.get(call.child_name)):
        return Reply(status=204)
    call.check_etag(member.etag)
    return _provision(call, fleet, member, "Leaving", lambda: _leave(call, fleet, member))


def _provision(
    call: Call,
    fleet: Fleet,
    resource: Resource,
    state: str,
    remove: Callable[[], None] | None = None,
) -> Reply:
    azure = call.azure
    operation = azure.begin_operation(resource.id)
    status = {"lastOperationId": operation.name}
    resource.properties |= {"provisioningState": state, "status": status}
    resource.sign(call.author, azure.now)

    def finish() -> None:
        operation.ended = azure.now
        if remove:
            remove()
        elif resource.properties["status"] is status:
            resource.properties["provisioningState"] = "Succeeded"
            resource.touch()

    azure.timeline.after(call.delay(azure.options.operation_duration), finish)
    region = fleet.envelope["location"]
    headers = {"Azure-AsyncOperation": call.poll_url(operation, region, "operations", POLL_API)}
    if remove:
        headers["Location"] = call.poll_url(operation, region, "operationresults", POLL_API)
    code = 202 if remove else 200 if state == "Updating" else 201
    return Reply(resource.document(), code, headers)


def _refuse_if_going(resource: Resource) -> None:
    if resource.properties.get("provisioningState") in ("Deleting", "Leaving"):
        raise conflict(f"'{resource.name}' is being deleted.")


def _identity(fleet: Fleet, identity: Document | None) -> Document | None:
    if identity and "SystemAssigned" in identity["type"]:
        return {**identity, "principalId": fleet.uid, "tenantId": TENANT}
    return identity


def _new_member(call: Call, fleet: Fleet, cluster_id: str) -> Resource:
    if not (match := CLUSTER_ID.fullmatch(cluster_id)):
        raise invalid(f"'{cluster_id}' is not the ID of an AKS or Arc cluster.")
    hubs.refuse_hub_cluster(cluster_id)
    subscription, group, arc, name = match.groups()
    cluster = call.azure.clusters.get(cluster_id.lower())
    if not cluster and not arc:
        raise ArmError(400, "ClusterNotFound", f"The cluster '{cluster_id}' was not found.")
    if other := call.azure.member_of_cluster.get(cluster_id.lower()):
        raise ArmError(409, "ClusterAlreadyJoined", f"The cluster is already member '{other.id}'.")
    if len(fleet.members) >= MAX_MEMBERS:
        raise conflict(f"A fleet holds at most {MAX_MEMBERS} members.")
    facts = {
        "cluster-name": name,
        "location": cluster.region if cluster else fleet.envelope["location"],
        "member-name": call.name,
        "resource-group": group,
        "subscription-id": subscription,
    }
    labels = {OWN_LABELS + key: value for key, value in facts.items()}
    properties = {"clusterResourceId": cluster_id, "labels": labels}
    return Resource(f"{fleet.id}/members/{call.name}", call.azure.guid(), properties)


def _assign(member: Resource, changes: Document) -> None:
    properties = dict(member.properties)
    if changes.get("group"):
        check_name(changes["group"])
    if "group" in changes:
        properties["group"] = changes["group"] or None
    if "labels" in changes:
        own = {key: it for key, it in properties["labels"].items() if key.startswith(OWN_LABELS)}
        properties["labels"] = compact(**(changes["labels"] or {})) | own
    properties["labels"] = compact(**properties["labels"] | {GROUP_LABEL: properties.get("group")})
    member.properties = compact(**properties)


def _leave(call: Call, fleet: Fleet, member: Resource) -> None:
    if fleet.members.get(member.name) is member:
        del fleet.members[member.name]
        del call.azure.member_of_cluster[member.properties["clusterResourceId"].lower()]


ROUTES: Routes = [
    ("GET", f"{SUBSCRIPTION}/{CONTAINERS}/fleets", list_fleets),
    ("GET", f"{GROUP}/{CONTAINERS}/fleets", list_fleets),
    ("GET", FLEET, get_fleet),
    ("PUT", FLEET, put_fleet),
    ("PATCH", FLEET, patch_fleet),
    ("DELETE", FLEET, delete_fleet),
    ("GET", f"{FLEET}/members", list_members),
    ("GET", f"{FLEET}/members/<name>", get_member),
    ("PUT", f"{FLEET}/members/<name>", put_member),
    ("PATCH", f"{FLEET}/members/<name>", patch_member),
    ("DELETE", f"{FLEET}/members/<name>", delete_member),
]
