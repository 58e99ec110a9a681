from datetime import datetime
from typing import Any

import django_tables2 as tables
from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.urls import path, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts.models import Role
from apps.freezes.selectors import scopes_to_freeze
from apps.notifications import selectors, services
from apps.notifications.filters import DeliveryFilter
from apps.notifications.models import ROUTED_KINDS, Delivery, Destination, Kind
from apps.web.kit import cells, live
from apps.web.kit.dialogs import dialog, done, posted
from apps.web.kit.http import Request
from apps.web.kit.statuses import ATTENTION, DONE, IDLE, Look, look
from apps.web.kit.submissions import render_secret
from apps.web.kit.tables import Menus, Table, derived, listing

OFF = Look("Off", IDLE, "pause")
UNTRIED = Look("Not tried yet", IDLE, "minus")
RETRYING = Look("Retrying", ATTENTION, "arrow-path")
DELIVERED = Look("Delivered", DONE, "check")


class Hidden(forms.CharField):
    """Never sent back to the browser, not even with the form's errors."""

    def __init__(self, label: str, help_text: str, max_length: int) -> None:
        widget = forms.PasswordInput({"autocomplete": "new-password"})
        super().__init__(
            label=label, help_text=help_text, max_length=max_length, required=False, widget=widget
        )


class DestinationForm(forms.Form):
    name = forms.CharField(max_length=100)
    type = forms.ChoiceField(choices=Destination.Type.choices)
    url = Hidden(
        "URL",
        "A webhook address, or an Apprise URL such as mailtos://user:password@example.com. "
        "It is stored encrypted and never shown again.",
        2000,
    )
    secret = Hidden("Signing secret", "Signed webhooks only. Leave it empty to get a new one.", 200)
    scope = forms.ChoiceField(label="About", required=False)
    owners = forms.CharField(
        required=False,
        max_length=2000,
        help_text="Values of the clusters' owner tag, separated by commas. Empty means all.",
    )
    kinds = forms.MultipleChoiceField(
        label="Events",
        choices=ROUTED_KINDS,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With none ticked, every event is sent.",
    )
    enabled = forms.BooleanField(label="Send messages", required=False, initial=True)

    def __init__(self, request: Request, destination: Destination | None = None) -> None:
        super().__init__(posted(request))
        scopes = scopes_to_freeze(request.user)
        if destination:
            scopes.setdefault(destination.scope, destination.scope)
            self.initial = services.facts(destination) | {"owners": ", ".join(destination.owners)}
            del self.fields["type"]
            for name in ("url", "secret"):
                self.fields[name].help_text = "Leave it empty to keep the stored one."
            if destination.type != Destination.Type.WEBHOOK:
                del self.fields["secret"]
        self.fields["scope"].choices = list(scopes.items())  # type: ignore[attr-defined]

    def clean_owners(self) -> list[str]:
        return str(self.cleaned_data["owners"]).split(",")


class DeliveryTable(Table):
    noun = "message"
    advice = "Each message appears here with its result."

    state = tables.Column("Result")
    message = derived("Message", "event__title")
    destination = tables.Column("To", order_by="destination__name")
    created_at = tables.Column("When", attrs={"td": {"class": "nowrap"}})

    def render_created_at(self, value: datetime) -> str:
        return cells.ago(value)

    def render_message(self, record: Delivery) -> str:
        return render_to_string("notifications/_message.html", {"event": record.event})

    def render_state(self, record: Delivery) -> str:
        context = {"delivery": record, "look": _look(record.state, record.error)}
        return render_to_string("notifications/_result.html", context)

    def value_message(self, record: Delivery) -> str:
        return record.event.title

    def value_state(self, record: Delivery) -> str:
        return f"{record.state} {record.error}".strip()


def destinations(request: Request) -> HttpResponse:
    found, scopes = list(selectors.destinations_for(request.user)), scopes_to_freeze(request.user)
    rows = [
        {
            "destination": each,
            "look": _look(each.last_state, each.last_error) if each.enabled else OFF,
            "scope": scopes.get(each.scope, each.scope),
            "kinds": [Kind(kind).label for kind in each.kinds],
        }
        for each in found
    ]
    menus: Menus = {
        "state": ("Result", Delivery.State.choices),
        "kind": ("Event", Kind.choices),
        "destination": ("Destination", [(each.pk, each.name) for each in found]),
    }
    deliveries = selectors.deliveries_for(request.user)
    table = listing(request, DeliveryTable, DeliveryFilter, deliveries, menus)
    return live.page(request, "notifications/destinations.html", {"rows": rows, "listing": table})


@never_cache
def add(request: Request) -> HttpResponse:
    request.user.require(Role.ADMIN)
    shown_once: dict[str, Any] = {}

    def act(values: dict[str, Any]) -> None:
        shown_once["destination"], shown_once["secret"] = services.add(actor=request.user, **values)

    response = dialog(
        request,
        title="New destination",
        button="Add destination",
        form=DestinationForm(request),
        act=act,
        back=reverse("destinations"),
    )
    if shown_once.get("secret"):
        template = "_secret.html" if request.htmx else "secret.html"
        return render_secret(
            request, f"notifications/{template}", shown_once, return_url=reverse("destinations")
        )
    return response


def edit(request: Request, pk: int) -> HttpResponse:
    destination = _destination(request, pk)
    return dialog(
        request,
        title=f"Edit {destination}",
        button="Save",
        form=DestinationForm(request, destination),
        act=lambda values: services.change(destination, actor=request.user, **values),
        back=reverse("destinations"),
    )


def remove(request: Request, pk: int) -> HttpResponse:
    destination = _destination(request, pk)
    return dialog(
        request,
        title=f"Remove {destination}?",
        text="Its list of messages goes with it, and those still waiting are not sent.",
        button="Remove destination",
        danger=True,
        act=lambda _: services.remove(destination, actor=request.user),
        back=reverse("destinations"),
    )


@require_POST
def test(request: Request, pk: int) -> HttpResponse:
    services.send_test(_destination(request, pk), actor=request.user)
    return done(request, reverse("destinations"))


def retry(request: Request, pk: int) -> HttpResponse:
    delivery = get_object_or_404(selectors.deliveries_for(request.user), pk=pk)
    return dialog(
        request,
        title=f"Try {delivery.destination} now?",
        text=delivery.event.title,
        button="Try now",
        act=lambda _: services.retry(delivery, actor=request.user),
        back=reverse("destinations"),
    )


def _destination(request: Request, pk: int) -> Destination:
    request.user.require(Role.ADMIN)
    return get_object_or_404(Destination, pk=pk)


def _look(state: str | None, error: str | None) -> Look:
    if state == Delivery.State.PENDING and error:
        return RETRYING
    return {None: UNTRIED, Delivery.State.DONE.value: DELIVERED}.get(state) or look(state)


urlpatterns = [
    path("settings/notifications/", destinations, name="destinations"),
    path("settings/notifications/new/", add, name="add_destination"),
    *(
        path(
            f"settings/notifications/<int:pk>/{view.__name__}/",
            view,
            name=f"{view.__name__}_destination",
        )
        for view in (edit, remove, test)
    ),
    path("settings/notifications/messages/<int:pk>/retry/", retry, name="retry_delivery"),
]
