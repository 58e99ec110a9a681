from django import template
from django.urls import reverse

from apps.accounts.models import User
from apps.campaigns import selectors
from apps.campaigns.models import LIVE, Campaign, State, Step
from apps.campaigns.offers import Offer, offers_for
from apps.web import campaign_looks as looks

register = template.Library()

register.simple_tag(selectors.campaign_of)
register.filter(looks.step_look)
for each in (looks.campaign_look, looks.deadline_look, looks.bucket_bar, looks.bucket_counts):
    register.filter(each)
register.filter(looks.readiness_look)


@register.simple_tag
def open_campaigns(user: User) -> list[tuple[Campaign, Step | None]]:
    """Each with the first step that is held, if any. Those come first."""
    rows = selectors.campaigns_for(user).filter(state__in=[*LIVE, State.INCOMPLETE])
    found = [(c, selectors.unfinished_steps(c).filter(state=Step.State.HELD).first()) for c in rows]
    return sorted(found, key=lambda pair: not pair[1])


@register.simple_tag
def campaign_offers(user: User) -> list[tuple[Offer, str]]:
    """Each with the address of the form, filled in."""
    found = []
    for offer in offers_for(user):
        query = {
            "name": f"Move off {offer.minor}",
            "kubernetes_version": str(offer.kubernetes_version),
            "deadline": str(offer.deadline),
            "fleet": offer.fleets,
        }
        found.append((offer, reverse("new_campaign", query=query)))
    return found
