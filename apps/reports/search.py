"""One search over everything that a user can see."""

from dataclasses import dataclass, field

from django.db.models import Max, Q, QuerySet

from apps.accounts.models import User
from apps.campaigns.filters import CampaignFilter
from apps.campaigns.models import Campaign
from apps.campaigns.selectors import campaigns_for
from apps.clusters.models import Cluster
from apps.filters import Search, format_json_pair
from apps.fleets import selectors as fleets
from apps.fleets.models import Fleet
from apps.runs.models import Run, TimelineMessage
from apps.runs.selectors import runs_for

MAX_RESULTS = 20


@dataclass(frozen=True, slots=True)
class SearchResults:
    fleets: list[Fleet] = field(default_factory=list)
    campaigns: list[Campaign] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    deleted_runs: list[Run] = field(default_factory=list)
    clusters: list[Cluster] = field(default_factory=list)
    messages: list[TimelineMessage] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any(getattr(self, name) for name in self.__slots__)


def search(user: User, text: str) -> SearchResults:
    """Return up to `MAX_RESULTS` rows of each kind that match every word of `text`."""
    if not text.strip():
        return SearchResults()
    by_key = Search("key")
    runs = by_key.filter(runs_for(user).defer("document"), text)
    return SearchResults(
        fleets=list(
            by_key.filter(fleets.fleets_for(user).filter(gone_at=None), text)[:MAX_RESULTS]
        ),
        campaigns=list(
            CampaignFilter.base_filters["q"].filter(campaigns_for(user), text)[:MAX_RESULTS]
        ),
        runs=list(runs.filter(gone_at=None)[:MAX_RESULTS]),
        deleted_runs=list(runs.exclude(gone_at=None)[:MAX_RESULTS]),
        clusters=list(_search_clusters(user, text)[:MAX_RESULTS]),
        messages=_search_messages(user, text),
    )


def _search_clusters(user: User, text: str) -> QuerySet[Cluster]:
    """Match a word to a resource ID or a member's name, and `key=value` to a member's label."""
    clusters = fleets.clusters_for(user).filter(gone_at=None).defer("document", "windows")
    members = fleets.members_for(user).filter(gone_at=None)
    for word in text.split():
        pair = format_json_pair(word)
        matching = members.filter(Q(labels__icontains=pair) if pair else Q(name__icontains=word))
        clusters = clusters.filter(Q(key__icontains=word) | Q(pk__in=matching.values("cluster")))
    return clusters


def _search_messages(user: User, text: str) -> list[TimelineMessage]:
    """Return the latest matching message of each run, so that no run fills the results."""
    visible = TimelineMessage.objects.filter(run__in=Run.objects.visible_to(user))
    by_run = Search("text").filter(visible, text).values("run").annotate(latest_id=Max("id"))
    ids = list(by_run.order_by("-latest_id").values_list("latest_id", flat=True)[:MAX_RESULTS])
    messages = TimelineMessage.objects.filter(pk__in=ids).select_related("run__fleet")
    return list(messages.defer("run__document", "run__fleet__document").order_by("-id"))
