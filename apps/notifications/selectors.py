from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery

from apps.accounts.models import Role, User
from apps.notifications.models import Delivery, Destination


def destinations_for(user: User) -> QuerySet[Any]:
    """Each with `last_state` and `last_error`, of the last delivery that was tried."""
    user.require(Role.ADMIN)
    tried = Delivery.objects.filter(destination=OuterRef("pk"), attempts__gt=0)[:1]
    return Destination.objects.annotate(
        last_state=Subquery(tried.values("state")), last_error=Subquery(tried.values("error"))
    )


def deliveries_for(user: User) -> QuerySet[Delivery]:
    user.require(Role.ADMIN)
    return Delivery.objects.select_related("event", "destination")
