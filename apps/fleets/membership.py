"""Joining, editing and removing members: one operation each, alone or in a batch.

A batch is accepted whole or not at all. Its rows then succeed or fail on their own.
"""

from collections.abc import Collection, Mapping, Sequence
from uuid import UUID, uuid4

from django.db import transaction

from apps.accounts.models import Role, User
from apps.clusters.hubs import HUB_IS_READ_ONLY
from apps.clusters.models import Cluster
from apps.fleets import rules
from apps.fleets.membership_history import archive_replaced_members
from apps.fleets.models import Fleet, Member
from apps.fleets.pairs import check_group, check_labels, own_labels
from apps.jobs.locking import lock_in_order
from apps.mirror.store import reserve
from apps.operations import services as operations
from apps.planning import wording
from apps.planning.documents import Document
from apps.planning.errors import Invalid, Refused
from apps.planning.formats.values import name_problem, unused_name
from apps.planning.ids import ResourceId

Labels = Mapping[str, str]
NOTHING_CHOSEN = "Nothing is selected. Tick some rows, or use a filter that matches some."


@transaction.atomic
def join(
    fleet: Fleet, cluster: Cluster, *, actor: User, group: str, labels: Labels, name: str = ""
) -> Member:
    _check_joinable(fleet, [cluster], actor, group, labels)
    if name and (problem := name_problem(name)):
        raise Invalid({"name": problem})
    name = name or unused_name(cluster.name, _names_in(fleet))
    return _join(fleet, cluster, name, group, labels, actor)


@transaction.atomic
def join_many(
    fleet: Fleet, clusters: Sequence[Cluster], *, actor: User, group: str, labels: Labels
) -> UUID:
    _check_joinable(fleet, clusters, actor, group, labels)
    batch, taken = uuid4(), _names_in(fleet)
    for cluster in clusters:
        _join(fleet, cluster, unused_name(cluster.name, taken), group, labels, actor, batch)
    return batch


@transaction.atomic
def edit(
    member: Member,
    *,
    actor: User,
    group: str | None = None,
    labels: Labels | None = None,
    etag: str = "",
) -> Member:
    """None leaves a field as it is. `labels` replaces all but Azure's own."""
    actor.require(Role.OPERATOR, member.key)
    check_group(group)
    check_labels(dict((labels or {}).items() - member.labels.items()))
    rules.check_changeable(member, etag)
    _assign(member, group, labels, actor)
    return member


@transaction.atomic
def edit_many(
    fleet: Fleet,
    members: Sequence[Member],
    *,
    actor: User,
    group: str | None = None,
    set_labels: Labels,
    remove_labels: Collection[str],
) -> UUID:
    batch = _begin(fleet, members, actor)
    check_group(group)
    check_labels(set_labels, "set_labels")
    check_labels(dict.fromkeys(remove_labels, ""), "remove_labels")
    if both := wording.some(set_labels.keys() & set(remove_labels)):
        raise Invalid({"remove_labels": f"Set or remove {both}, not both."})
    if group is None and not set_labels and not remove_labels:
        raise Invalid({"": "Give a group, labels to set, or labels to remove."})
    for member in members:
        kept = {key: text for key, text in member.own_labels.items() if key not in remove_labels}
        labels = {**kept, **set_labels} if set_labels or remove_labels else None
        _assign(member, group, labels, actor, batch)
    return batch


@transaction.atomic
def regroup(
    fleet: Fleet, groups: Mapping[Member, str], labels: Mapping[Member, Labels], *, actor: User
) -> UUID:
    """Set each member's group, and replace the labels of those that are also in `labels`."""
    batch = _begin(fleet, list(groups), actor)
    for member, group in groups.items():
        _assign(member, group, labels.get(member), actor, batch)
    return batch


@transaction.atomic
def leave(member: Member, *, actor: User) -> Member:
    actor.require(Role.OPERATOR, member.key)
    rules.check_changeable(member)
    _leave(member, actor)
    return member


@transaction.atomic
def leave_many(fleet: Fleet, members: Sequence[Member], *, actor: User) -> UUID:
    batch = _begin(fleet, members, actor)
    for member in members:
        _leave(member, actor, batch)
    return batch


def _begin(fleet: Fleet, members: Sequence[Member], actor: User) -> UUID:
    actor.require(Role.OPERATOR, fleet.key)
    if refusal := rules.why_not_change(members) if members else NOTHING_CHOSEN:
        raise Refused(refusal)
    return uuid4()


def _check_joinable(
    fleet: Fleet, clusters: Sequence[Cluster], actor: User, group: str, labels: Labels
) -> None:
    for resource in (fleet, *clusters):
        actor.require(Role.OPERATOR, resource.key)
    check_group(group)
    check_labels(labels)
    rules.check_present(fleet)
    if not clusters:
        raise Refused(NOTHING_CHOSEN)
    # The lock keeps two requests from putting one cluster in two fleets.
    rows = Cluster.objects.filter(pk__in=[each.pk for each in clusters])
    locked = list(lock_in_order(rows).values_list("pk", flat=True))
    taken = Member.objects.present().filter(cluster__in=locked).select_related("fleet", "cluster")
    if places := [f"{each.cluster} is already in {home_of(each, actor)}" for each in taken]:
        raise Refused(f"{wording.some(places)}. A cluster must leave one fleet to join another.")
    if names := wording.some(each.name for each in clusters if each.kind != Cluster.Kind.AKS):
        raise Refused(f"Only AKS clusters can be joined from here, which leaves out {names}.")
    if any(cluster.arm_id.is_hub_cluster for cluster in clusters):
        raise Refused(f"{HUB_IS_READ_ONLY} It cannot join a fleet.")
    if (total := fleet.members.present().count() + len(clusters)) > rules.MAX_MEMBERS:
        raise Refused(f"That makes {total:,} members. A fleet holds {rules.MAX_MEMBERS:,}.")


def home_of(member: Member, user: User) -> str:
    visible = user.can(Role.VIEWER, member.key)
    return f"fleet {member.fleet.name}" if visible else "a fleet that you have no role on"


def _names_in(fleet: Fleet) -> set[str]:
    return set(fleet.members.present().values_list("name", flat=True))


def _join(
    fleet: Fleet,
    cluster: Cluster,
    name: str,
    group: str,
    labels: Labels,
    actor: User,
    batch: UUID | None = None,
) -> Member:
    resource = ResourceId(f"{fleet.resource_id}/members/{name}")
    chosen = {"group": group, "labels": dict(labels)}
    archive_replaced_members({resource.key: None})
    member = reserve(Member, resource, fleet=fleet, cluster=cluster, state="Joining", **chosen)
    given = {field: value for field, value in chosen.items() if value}
    properties = {"clusterResourceId": cluster.resource_id, **given}
    operations.submit(
        rules.JOIN,
        resource,
        actor=actor,
        summary=f"Join {cluster.name} to {fleet.name}",
        payload={"body": {"properties": properties}},
        batch=batch,
        after=properties,
    )
    return member


def _assign(
    member: Member, group: str | None, labels: Labels | None, actor: User, batch: UUID | None = None
) -> None:
    before = {"group": member.group or None, "labels": member.own_labels}
    changes: Document = {}
    words = []
    if group is not None:
        changes["group"] = group or None
        words.append(f"group {group}" if group else "no group")
    if labels is not None:
        changes["labels"] = own_labels(dict(labels))
        words.append("labels")
    if not changes:
        raise Invalid({"": "Give a group or labels."})
    payload = {"verb": "patch", "body": {"properties": changes}, "etag": member.etag}
    operations.submit(
        rules.ASSIGN,
        member.arm_id,
        actor=actor,
        summary=f"Set {' and '.join(words)} on {member.name} in {member.fleet.name}",
        payload={**payload, "same": before | changes == before},
        batch=batch,
        before={field: before[field] for field in changes},
        after=changes,
    )


def _leave(member: Member, actor: User, batch: UUID | None = None) -> None:
    operations.submit(
        rules.LEAVE,
        member.arm_id,
        actor=actor,
        summary=f"Remove {member.name} from {member.fleet.name}",
        payload={"etag": member.etag},
        batch=batch,
        before={"group": member.group, "labels": member.labels},
    )
