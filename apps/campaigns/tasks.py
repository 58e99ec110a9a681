from contextlib import suppress

from celery import shared_task

from apps.campaigns import steering
from apps.campaigns.models import Campaign


@shared_task
def tick() -> None:
    Campaign.hand_out(
        Campaign.objects.filter(open=True).order_by("due_at"), slots=2, to=steer.delay
    )


@shared_task
def steer(campaign_id: int, lease: str) -> None:
    with suppress(Campaign.DoesNotExist):  # The draft was deleted while the worker had its lease.
        Campaign.work_on(campaign_id, lease, steering.perform)
