from functools import cached_property

import django_tables2 as tables
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path

from apps.accounts.models import Role
from apps.fleets import selectors
from apps.fleets.filters import FleetFilter
from apps.fleets.models import Fleet
from apps.operations.models import Operation
from apps.web.kit import cells, live
from apps.web.kit.http import Request
from apps.web.kit.statuses import Look, look
from apps.web.kit.tables import Table, derived, listing, number, values_of
from apps.web.templatetags.ui import may


class FleetTable(Table):
    noun = "fleet"
    advice = "No fleet was found in the subscriptions that fleetweb reads."

    name = tables.Column()
    member_count = number("Members")
    versions = derived("Versions", attrs={"td": {"class": "wide"}})
    location = tables.Column()
    state = derived("State", "state")

    @cached_property
    def shares(self) -> dict[int, list[selectors.VersionShare]]:
        shown = [row.record.pk for row in self.paginated_rows]
        return selectors.versions_by_fleet(Fleet.objects.filter(pk__in=shown))

    def render_name(self, record: Fleet) -> str:
        return cells.link("fleet", record.pk, record.name)

    def render_versions(self, record: Fleet) -> str:
        return cells.version_bar(self.shares[record.pk])

    def render_state(self, record: Fleet) -> Look:
        return look(record.state)

    def value_versions(self, record: Fleet) -> str:
        shares = self.shares[record.pk]
        return ", ".join(f"{share.minor or 'unknown'} {share.clusters}" for share in shares)

    value_state = render_state


def fleet_or_404(request: Request, pk: int) -> Fleet:
    return get_object_or_404(selectors.fleets_for(request.user), pk=pk)


def fleet_to_change(request: Request, pk: int, role: Role = Role.OPERATOR) -> Fleet:
    fleet = fleet_or_404(request, pk)
    request.user.require(role, fleet.key)
    return fleet


def fleets(request: Request) -> HttpResponse:
    rows = selectors.fleets_for(request.user).filter(gone_at=None)
    menus = {"location": ("Location", values_of(rows, "location"))}
    found = listing(request, FleetTable, FleetFilter, rows, menus)
    may_create = may(request.user, "operator") and selectors.subscriptions_to_build_in(request.user)
    return live.page(request, "fleets/list.html", {"listing": found, "may_create": may_create})


def settings(request: Request, pk: int) -> HttpResponse:
    fleet = fleet_or_404(request, pk)
    context = {
        "fleet": fleet,
        "setup": fleet.setup,
        "changes": Operation.objects.filter(key=fleet.key).defer("payload")[:5],
    }
    return live.page(request, "fleets/settings.html", context)


urlpatterns = [
    path("fleets/", fleets, name="fleets"),
    path("fleets/<int:pk>/settings/", settings, name="fleet_settings"),
]
