from typing import Any

from apps.accounts.models import User
from apps.audit import log
from apps.campaigns.models import Campaign


def record(
    campaign: Campaign,
    event: str,
    *,
    actor: User | None,
    reason: str = "",
    before: Any = None,
    after: Any = None,
) -> None:
    """An entry about several fleets has no key, so only those who see everything can read it."""
    keys = list(campaign.parts.values_list("fleet__key", flat=True))
    alone = len(keys) == 1 and not campaign.nexus_clusters.exists()
    log.record(
        f"campaign.{event}",
        actor=actor,
        subject=f"Campaign {campaign.name}",
        key=keys[0] if alone else "",
        topic=campaign.topic,
        reason=reason,
        before=before,
        after=after,
    )
