"""A user's own page, and the routes of all pages about people."""

from django.http import HttpResponse
from django.urls import path, reverse

from apps.accounts import people
from apps.web import people_mappings, people_tokens, people_users
from apps.web.kit import live
from apps.web.kit.dialogs import dialog, posted
from apps.web.kit.http import Request
from apps.web.people_forms import ScopeNames, TimeZoneForm


def profile(request: Request) -> HttpResponse:
    context = {
        "roles": ScopeNames(request.user).roles_of(request.user),
        "listing": people_tokens.token_listing(request, request.user),
    }
    return live.page(request, "people/profile.html", context)


def time_zone(request: Request) -> HttpResponse:
    return dialog(
        request,
        title="Your time zone",
        button="Save",
        text="Pages show times in this zone. The API keeps to UTC.",
        form=TimeZoneForm(posted(request), initial={"time_zone": request.user.time_zone}),
        act=lambda values: people.set_time_zone(request.user, **values),
        back=reverse("profile"),
    )


urlpatterns = [
    path("account/", profile, name="profile"),
    path("account/time-zone/", time_zone, name="time_zone"),
    *people_users.urlpatterns,
    *people_mappings.urlpatterns,
    *people_tokens.urlpatterns,
]
