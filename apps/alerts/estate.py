"""News of the estate: support that is about to end, and subscriptions that we cannot read."""

from collections import defaultdict
from datetime import date, datetime, timedelta

from django.db import transaction
from django.db.models import Q

from apps.alerts import owners
from apps.alerts.models import Outage
from apps.clusters import support
from apps.clusters.hubs import IS_HUB
from apps.clusters.models import Cluster
from apps.fleets.models import Member
from apps.mirror import readings
from apps.mirror.models import Reading, Subscription
from apps.notifications.events import notify, unannounced
from apps.notifications.models import Kind
from apps.planning import wording
from apps.planning.ids import ResourceId

NOTICE_DAYS = (7, 30, 90)
# Longer than the listings' interval, so that one cause in many subscriptions is one message.
BROKEN_AFTER = timedelta(minutes=5)


def announce_support(now: datetime) -> None:
    if Reading.objects.filter(kind__in=readings.INVENTORY, read_at=None, error="").exists():
        return  # Midway through a first sync, members would seem to be in no fleet.
    for line in support.lines():
        for lts, last in ((False, line.dates.ends), (True, line.dates.lts_ends)):
            if 0 <= (left := (last - now.date()).days) <= NOTICE_DAYS[-1]:
                _support_ends(str(line.minor), lts, last, left)


def announce_outages(now: datetime) -> None:
    troubled = Reading.objects.filter(~Q(error="") | readings.overdue()).order_by("error")
    errors = {
        readings.subscription_key(key) if key else "": error or "The reads are overdue."
        for key, error in troubled.values_list("key", "error")
    }
    Outage.objects.exclude(key__in=errors).delete()
    new = [Outage(key=key, since=now) for key in errors]
    Outage.objects.bulk_create(new, ignore_conflicts=True)
    untold = list(Outage.objects.filter(announced=False, key__in=errors).order_by("since", "key"))
    if not untold or now < untold[0].since + BROKEN_AFTER:
        return
    keys, first = [each.key for each in untold], untold[0]
    names = dict(Subscription.objects.filter(key__in=keys).values_list("key", "name"))
    what = wording.some(names.get(key, ResourceId(key).name or "subscriptions") for key in keys)
    with transaction.atomic():
        notify(
            Kind.SYNC_BROKEN,
            dedupe=f"{first.key}:{first.since}",
            title=f"fleetweb cannot read {what}",
            body=(
                f"Since {wording.when(first.since, now)}, pages may be out of date, and gates "
                f"and failures may go unannounced.\n{errors[first.key]}"
            ),
            path="/sync/",
            key=first.key,
            fleets=keys,
        )
        Outage.objects.filter(key__in=keys).update(announced=True)


def _support_ends(minor: str, lts: bool, last: date, left: int) -> None:
    """One message for each fleet, and one for each subscription's clusters that are in none."""
    clusters = Cluster.objects.present().filter(kind=Cluster.Kind.AKS, minor=minor, lts=lts)
    clusters = clusters.exclude(IS_HUB)
    members = Member.objects.present().filter(cluster__in=clusters)
    fleet_of = dict(members.values_list("cluster", "fleet__resource_id"))
    notice, groups = min(days for days in NOTICE_DAYS if left <= days), defaultdict(list)
    for row in clusters.values_list("pk", "key", "name", "subscription", named=True):
        place = fleet_of.get(row.pk, row.subscription).lower()
        groups[f"{place}:{minor}:{last}:{notice}"].append(row)
    for dedupe in unannounced(Kind.SUPPORT_ENDING, groups):
        rows = groups[dedupe]
        fleet = fleet_of.get(rows[0].pk)
        where = f"in {ResourceId(fleet).name}" if fleet else "in no fleet"
        notify(
            Kind.SUPPORT_ENDING,
            dedupe=dedupe,
            title=(
                f"Support for {minor} ends on {last.day} {last:%b %Y}: "
                f"{wording.count(len(rows), 'cluster')} {where}"
            ),
            body=f"{wording.count(left, 'day')} left for {wording.some(row.name for row in rows)}.",
            path=f"/clusters/?kubernetes_version={minor}",
            key=fleet or rows[0].key,
            owners=owners.of_clusters(Cluster.objects.filter(pk__in=[row.pk for row in rows])),
        )
