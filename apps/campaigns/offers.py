"""The campaigns worth suggesting: one for each minor that is near its end of support."""

from dataclasses import dataclass, field
from datetime import date, timedelta

from django.db.models import Count
from django.utils import timezone

from apps.accounts.models import User
from apps.campaigns.models import LIVE, Part
from apps.clusters.models import Cluster
from apps.clusters.support import calendar
from apps.fleets.models import Member
from apps.planning.support import last_day
from apps.planning.versions import Version

NEAR = timedelta(days=120)
# The time suggested for clusters whose support has already ended.
GRACE = timedelta(days=30)


@dataclass(slots=True)
class Offer:
    minor: Version
    support_ends: date
    kubernetes_version: Version
    deadline: date
    clusters: int = 0
    fleets: list[int] = field(default_factory=list)

    @property
    def overdue(self) -> bool:
        return self.support_ends < timezone.localdate()


def offers_for(user: User) -> list[Offer]:
    """Most urgent first. A fleet that a campaign is already taking further is left out."""
    today, dates = timezone.localdate(), calendar()
    released = sorted(minor for minor, support in dates.items() if support.released <= today)
    parts = Part.objects.filter(campaign__state__in=LIVE).select_related("campaign")
    heading = {
        part.fleet_id: part.campaign.target.line
        for part in parts.only("fleet", "campaign__kubernetes_version")
    }
    members = Member.objects.present().visible_to(user).filter(cluster__gone_at=None)
    members = members.filter(cluster__kind=Cluster.Kind.AKS).order_by("fleet")
    shares = members.values_list("fleet", "cluster__minor", "cluster__lts").annotate(n=Count("pk"))
    offers: dict[tuple[date, Version], Offer] = {}
    for fleet, text, lts, count in shares:
        minor = Version.parse(text)
        ends = minor and last_day(minor, lts=lts, calendar=dates)
        if not (minor and ends) or ends > today + NEAR or heading.get(fleet, minor) > minor:
            continue
        if not (newer := [each for each in released if each > minor]):
            continue
        deadline = ends if ends > today else today + GRACE
        # The nearest minor that will not be up for a campaign itself by then.
        target = next((each for each in newer if dates[each].ends > deadline + NEAR), newer[-1])
        offer = offers.setdefault((ends, minor), Offer(minor, ends, target, deadline))
        offer.clusters += count
        offer.fleets.append(fleet)
    return [offers[key] for key in sorted(offers)]
