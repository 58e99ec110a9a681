"""Reading fleets and members from Azure."""

from datetime import datetime

from django.apps import apps
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.clusters import refresh as clusters
from apps.clusters.models import Cluster
from apps.fleets.membership_history import archive_replaced_members
from apps.fleets.models import Fleet, Member
from apps.gateway import azure
from apps.jobs.locking import update_in_order
from apps.mirror.models import Resource
from apps.mirror.store import mark_gone, read_one, store
from apps.planning.documents import Document, dig
from apps.planning.ids import ResourceId


def fleets(subscription: ResourceId) -> None:
    read_at = timezone.now()
    listed = Fleet.objects.filter(key__startswith=f"{subscription.key}/")
    store(Fleet, azure.list_fleets(subscription), read_at=read_at, all_of=listed)
    follow_gone_fleets(listed)


def fleet(resource: ResourceId) -> Document | None:
    document = read_one(Fleet, resource, lambda found, at: store(Fleet, [found], read_at=at))
    follow_gone_fleets(Fleet.objects.filter(key=resource.key))
    return document


def follow_gone_fleets(among: QuerySet[Fleet]) -> None:
    """Whatever belongs to a fleet goes with it, in every app."""
    if gone := list(among.filter(gone_at__isnull=False).values_list("pk", flat=True)):
        for model in apps.get_models():
            if issubclass(model, Resource) and hasattr(model, "fleet"):
                mark_gone(model.objects.filter(Q(fleet__in=gone)), read_at=timezone.now())
        _drop_unused_stand_ins()


def members(fleet: Fleet) -> None:
    read_at = timezone.now()
    documents = azure.list_in_fleet(fleet.arm_id, "members")
    _store_members(fleet, documents, read_at, all_of=fleet.members.all())
    _drop_unused_stand_ins()


def member(resource: ResourceId) -> Document | None:
    home = Fleet.objects.only("pk").get(key=resource.parent.key)
    return read_one(Member, resource, lambda found, at: _store_members(home, [found], at, None))


@transaction.atomic
def _store_members(
    fleet: Fleet, documents: list[Document], read_at: datetime, all_of: QuerySet[Member] | None
) -> None:
    ids = clusters.stand_ins(map(_cluster_of, documents))
    archive_replaced_members(
        {str(member.get("id")).lower(): ids[_cluster_of(member).lower()] for member in documents}
    )
    store(
        Member,
        documents,
        read_at=read_at,
        all_of=all_of,
        links=lambda member: {"fleet_id": fleet.pk, "cluster_id": ids[_cluster_of(member).lower()]},
    )


def _cluster_of(member: Document) -> str:
    return str(dig(member, "properties", "clusterResourceId", default=""))


def _drop_unused_stand_ins() -> None:
    used = Member.objects.present().values("cluster")
    unread = Cluster.objects.present().filter(changed_at=None)
    update_in_order(unread.exclude(pk__in=used), gone_at=timezone.now())
