"""Reading strategies and auto-upgrade profiles from Azure."""

from django.utils import timezone

from apps.fleets.models import Fleet
from apps.gateway import azure
from apps.mirror.store import Links, read_one, store
from apps.planning.documents import Document, dig
from apps.planning.ids import ResourceId
from apps.strategies.models import Profile, Strategy


def strategies(fleet: Fleet) -> None:
    read_at = timezone.now()
    documents = azure.list_in_fleet(fleet.arm_id, "updateStrategies")
    store(Strategy, documents, read_at=read_at, all_of=fleet.strategies.all(), links=_in(fleet))


def profiles(fleet: Fleet) -> None:
    read_at = timezone.now()
    documents = azure.list_in_fleet(fleet.arm_id, "autoUpgradeProfiles")
    store(Profile, documents, read_at=read_at, all_of=fleet.profiles.all(), links=_using(fleet))


def profile(resource: ResourceId) -> Document | None:
    links = _using(Fleet.objects.get(key=resource.parent.key))
    return read_one(
        Profile, resource, lambda found, at: store(Profile, [found], read_at=at, links=links)
    )


def _in(fleet: Fleet) -> Links:
    return lambda document: {"fleet_id": fleet.pk}


def _using(fleet: Fleet) -> Links:
    ids = dict(fleet.strategies.values_list("key", "pk"))
    return lambda profile: {
        "fleet_id": fleet.pk,
        "strategy_id": ids.get(dig(profile, "properties", "updateStrategyId", default="").lower()),
    }
