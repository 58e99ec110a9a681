from django.http import HttpResponse
from django.urls import path

from apps.runs.profile_health import Checkup
from apps.strategies.models import Profile
from apps.web.fleets import fleet_or_404
from apps.web.kit import live, statuses
from apps.web.kit.http import Request
from apps.web.kit.statuses import Look


def profile_look(profile: Profile) -> Look:
    """Azure does not say whether a profile works, so being on is not drawn as success."""
    if not profile.in_azure:
        return statuses.look("Creating")
    if (state := profile.properties.get("provisioningState", "Succeeded")) != "Succeeded":
        return statuses.look(state)
    if profile.disabled:
        return Look("Disabled", statuses.IDLE, "pause")
    return Look("On", statuses.BUSY, "bolt")


def profiles(request: Request, pk: int) -> HttpResponse:
    fleet = fleet_or_404(request, pk)
    rows, checkup = fleet.profiles.present().select_related("strategy"), Checkup([fleet])
    cards = [(each, profile_look(each), checkup.of(each)) for each in rows]
    return live.page(request, "profiles/list.html", {"fleet": fleet, "cards": cards})


urlpatterns = [path("fleets/<int:pk>/profiles/", profiles, name="fleet_profiles")]
