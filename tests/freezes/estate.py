"""Shared by the tests of freezes and of incidents."""

from datetime import timedelta

from django.utils import timezone

from apps.notifications.models import Event

OTHER = "99999999-0000-0000-0000-000000000000"


def period(begins_in=0, lasts=120):
    start = timezone.now() + timedelta(minutes=begins_in)
    end = start + timedelta(minutes=lasts)
    return {"starts_at": start.isoformat(), "ends_at": end.isoformat()}


def freeze(api, begins_in=0, lasts=120, status=201, **fields):
    """Times are in minutes. Returns the freeze's path."""
    body = {"name": "Close", "lead_minutes": 0, **period(begins_in, lasts), **fields}
    return f"freezes/{api.post('freezes/', status, **body).get('id')}/"


def profile(world, shop, name="stable", **properties):
    arm_id = world.azure.add_profile(shop.arm_id, name, **properties)
    world.sync()
    return arm_id


def disabled(azure, arm_id):
    return azure.get(arm_id)["properties"]["disabled"]


def announced(kind):
    return [f"{each.title}: {each.body}" for each in Event.objects.filter(kind=kind)]
