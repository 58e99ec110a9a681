from django.http import HttpResponse
from django.urls import path

from apps.approvals.standing import Standing
from apps.fleets.models import Fleet
from apps.runs.overview import overview_for
from apps.runs.selectors import headline_of, released_by
from apps.web.kit import live
from apps.web.kit.http import Request


def overview(request: Request) -> HttpResponse:
    found = overview_for(request.user)
    context = {
        "overview": found,
        "approvals": [(gate, released_by(gate)) for gate in found.approvals],
        "requests": [Standing(ballot) for ballot in found.requests],
        "troubled": [(run, headline_of(run)) for run in found.troubled_runs],
        "active": [(run, headline_of(run)) for run in found.active_runs],
        "clusters": sum(share.clusters for share in found.versions),
        "fleets": Fleet.objects.present().visible_to(request.user).count(),
    }
    return live.page(request, "overview.html", context)


urlpatterns = [path("", overview, name="overview")]
