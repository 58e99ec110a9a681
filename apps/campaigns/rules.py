"""Who may act on a campaign, and when. Services enforce these; pages show them."""

import hashlib
from collections.abc import Iterable

from django.core.exceptions import PermissionDenied
from django.utils import timezone

from apps.accounts.models import Role, User
from apps.campaigns.models import LIVE, UNFINISHED, Campaign, State, Step
from apps.clusters.access import may_operate
from apps.clusters.models import Cluster

START, PAUSE, RESUME, CANCEL = "start", "pause", "resume", "cancel"
REPLAN, EXCLUDE, RECHECK = "replan", "exclude", "recheck"
RESCHEDULE, DELETE = "reschedule", "delete"

UNSETTLED = (State.DRAFT, *LIVE, State.INCOMPLETE)
ALLOWED = {
    START: ("started", (State.DRAFT,)),
    PAUSE: ("paused", (State.SCHEDULED, State.RUNNING, State.HELD)),
    RESUME: ("resumed", (State.PAUSED, State.HELD)),
    CANCEL: ("cancelled", UNSETTLED),
    REPLAN: ("re-planned", UNSETTLED),
    EXCLUDE: ("changed", UNSETTLED),
    RECHECK: ("checked again", (State.DRAFT, *LIVE)),
    RESCHEDULE: ("rescheduled", (State.SCHEDULED,)),
    DELETE: ("deleted", (State.DRAFT,)),
}


def why_not(action: str, campaign: Campaign) -> str | None:
    done, states = ALLOWED[action]
    if campaign.state in states or (action == RESCHEDULE and _is_paused_before_start(campaign)):
        return None
    return f"This campaign cannot be {done}, because its state is {campaign.state}."


def _is_paused_before_start(campaign: Campaign) -> bool:
    start_at = campaign.start_at
    return campaign.state == State.PAUSED and start_at is not None and start_at > timezone.now()


def may_change(user: User, campaign: Campaign) -> bool:
    fleets = campaign.parts.values_list("fleet__key", flat=True)
    return all(user.can(Role.OPERATOR, key) for key in fleets) and all(
        may_operate(user, cluster) for cluster in campaign.nexus_clusters.all()
    )


def require_operator(user: User, campaign: Campaign) -> None:
    if not may_change(user, campaign):
        raise PermissionDenied(
            "This needs the operator role on every fleet and Nexus cluster of the campaign."
        )


def may_launch(user: User, campaign: Campaign) -> bool:
    return may_change(user, campaign) and not out_of_reach(user, campaign)


def out_of_reach(user: User, campaign: Campaign) -> list[str]:
    """The Nexus clusters with steps ahead that the user may not upgrade."""
    ahead = campaign.steps.filter(state__in=UNFINISHED).values("nexus_cluster")
    clusters = Cluster.objects.filter(pk__in=ahead).only("key", "name")
    return [cluster.name for cluster in clusters if not may_operate(user, cluster)]


def why_not_alongside(campaign: Campaign) -> str | None:
    others = Campaign.objects.filter(state__in=LIVE).exclude(pk=campaign.pk)
    shared = campaign.parts.filter(fleet__in=others.values("parts__fleet")).first()
    return f"Another campaign is upgrading {shared}. Finish or cancel it first." if shared else None


def confirmation(steps: Iterable[Step]) -> str:
    """Stands for the steps and blockers that a person was shown."""
    facts = [
        (step.pk, sorted(step.members), sorted(step.unwaived_ids), step.stuck)
        for step in steps
        if step.state == Step.State.HELD or not step.launched
    ]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
