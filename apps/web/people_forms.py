"""The forms about people, and the names by which they know scopes."""

from typing import Any

from django import forms

from apps.accounts import people, tokens
from apps.accounts.models import Role, RoleMapping, User
from apps.fleets.models import Fleet
from apps.mirror.models import Subscription
from apps.planning.ids import ResourceId


class ScopeNames(dict[str, str]):
    """The scopes that a user can see, by key."""

    def __init__(self, user: User) -> None:
        super().__init__({"": "Everything"})
        for subscription in Subscription.objects.present().visible_to(user).order_by("name"):
            self[subscription.key] = f"Subscription {subscription.name}"
        for fleet in Fleet.objects.present().visible_to(user).order_by("name"):
            # Fleets in different places can have the same name.
            parent = fleet.arm_id
            within = self.get(f"/subscriptions/{parent.subscription}", parent.subscription)
            place = f"{within.removeprefix('Subscription ')}, {parent.resource_group}"
            self[fleet.key] = f"Fleet {fleet.name} ({place})"

    def __missing__(self, key: str) -> str:
        return f"{'Fleet' if ResourceId(key).names else 'Subscription'} {ResourceId(key).name}"

    def roles_of(self, user: User) -> list[tuple[Any, str]]:
        return [(grant, self[grant.scope]) for grant in user.grants.all()]


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices, help_text="Each includes those before it.")
    scope = forms.ChoiceField(label="On", required=False)

    def __init__(self, data: Any, viewer: User, initial: dict[str, Any] | None = None) -> None:
        super().__init__(data, initial=initial)
        # A scope that is gone from Azure must stay chosen, or saving would widen it to everything.
        names, current = ScopeNames(viewer), self.initial.get("scope", "")
        self.fields["scope"].choices = list({**names, current: names[current]}.items())  # type: ignore[attr-defined]


class ServiceAccountForm(RoleForm):
    name = forms.CharField(label="Username")

    field_order = ["name", "password"]


class UserForm(ServiceAccountForm):
    password = forms.CharField(
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="At least 12 characters. Ask them to change it when they first sign in.",
    )


class MappingForm(RoleForm):
    claim = forms.ChoiceField(label="Kind", choices=RoleMapping.Claim.choices)
    value = forms.CharField(
        max_length=256,
        help_text="Exactly as the provider sends it. In Entra ID: the app role's value, "
        "or the group's object ID.",
    )

    field_order = ["claim", "value"]


class TokenForm(forms.Form):
    name = forms.CharField(help_text="What it is for, so that you know which one to revoke.")
    days = forms.IntegerField(label="Days until it expires", initial=tokens.DEFAULT_DAYS)


class TimeZoneForm(forms.Form):
    time_zone = forms.ChoiceField(
        required=False,
        choices=lambda: [("", "The browser's"), *((name, name) for name in people.time_zones())],
    )
