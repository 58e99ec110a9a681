"""Which clusters a fleet has held. A member's row outlives it, unless its name is used again."""

from collections.abc import Mapping
from datetime import datetime

from django.db.models import Q
from django.utils import timezone

from apps.fleets.models import FormerMembership, Member


def archive_replaced_members(cluster_ids: Mapping[str, int | None]) -> None:
    """Call this before rows are overwritten. `cluster_ids` gives each member key's new cluster."""
    rows = Member.objects.filter(key__in=cluster_ids).exclude(changed_at=None)
    FormerMembership.objects.bulk_create(
        FormerMembership(member_key=key, cluster_id=cluster_id, left_at=gone_at or timezone.now())
        for key, cluster_id, gone_at in rows.values_list("key", "cluster", "gone_at")
        if cluster_id != cluster_ids[key]
    )


def list_cluster_keys_since(scope: str, since: datetime) -> set[str]:
    """Return the clusters that any fleet within `scope` has held at some time since `since`."""
    prefix = f"{scope}/"
    # A row that Azure never showed is a join that failed.
    left_since = Q(gone_at__gte=since, changed_at__isnull=False)
    members = Member.objects.filter(Q(gone_at=None) | left_since, key__startswith=prefix)
    former = FormerMembership.objects.filter(left_at__gte=since, member_key__startswith=prefix)
    return {
        *members.values_list("cluster__key", flat=True),
        *former.values_list("cluster__key", flat=True),
    }
