"""Which subscriptions we read."""

from contextlib import suppress

from django.apps import apps
from django.conf import settings
from django.utils import timezone

from apps.gateway import azure
from apps.gateway.errors import AzureError, Rejected
from apps.mirror.models import Resource, Subscription
from apps.mirror.store import mark_gone, store
from apps.planning.documents import Document

NONE_VISIBLE = (
    "fleetweb's identity can see no subscription. Grant it Reader on those that hold your fleets "
    "and clusters."
)


def refresh() -> None:
    read_at = timezone.now()
    if not settings.SUBSCRIPTIONS:
        # One that drops out of the list stays, so that its data shows Azure's refusal.
        documents = azure.list_all("/subscriptions")
        store(Subscription, documents, read_at=read_at)
        if not documents:
            raise Rejected(NONE_VISIBLE)
        return
    store(Subscription, _configured(), read_at=read_at, all_of=Subscription.objects.all())
    # Those that the setting no longer names are none of our business.
    for key in Subscription.objects.exclude(gone_at=None).values_list("key", flat=True):
        for model in apps.get_models():
            if issubclass(model, Resource):
                mark_gone(model.objects.filter(key__startswith=f"{key}/"), read_at=read_at)


def _configured() -> list[Document]:
    known = dict(Subscription.objects.values_list("key", "document"))
    # The list only adds names. Each subscription's own readings report real trouble.
    with suppress(AzureError):
        known |= {str(each.get("id")).lower(): each for each in azure.list_all("/subscriptions")}
    keys = [f"/subscriptions/{each}" for each in settings.SUBSCRIPTIONS]
    return [known.get(key, {"id": key}) for key in keys]
