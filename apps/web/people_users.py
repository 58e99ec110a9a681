from datetime import datetime

import django_tables2 as tables
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from django.utils.html import format_html_join

from apps.accounts import people
from apps.accounts.filters import UserFilter
from apps.accounts.models import Kind, Role, User
from apps.accounts.services import add_user
from apps.web.kit import cells, live
from apps.web.kit.dialogs import dialog, posted
from apps.web.kit.http import Request
from apps.web.kit.statuses import ATTENTION, DONE, IDLE, Look
from apps.web.kit.tables import Table, derived, listing
from apps.web.people_forms import RoleForm, ScopeNames, ServiceAccountForm, UserForm
from apps.web.people_tokens import token_listing


class UserTable(Table):
    noun = "user"

    username = tables.Column("Name")
    kind = derived("Kind")
    held = derived("Roles")
    last_login = tables.Column("Last sign-in")
    state = derived("State", "is_active")

    def __init__(self, rows: object, names: ScopeNames) -> None:
        super().__init__(rows)
        self.names = names

    def render_username(self, record: User) -> str:
        return cells.link("user", record.pk, record.username)

    def render_kind(self, record: User) -> str:
        return record.kind.label

    def render_held(self, record: User) -> str:
        held = ((grant.get_role_display(), scope) for grant, scope in self.names.roles_of(record))
        return format_html_join(" ", '{}<small class="note">{}</small>', held)

    def render_last_login(self, value: datetime) -> str:
        return cells.ago(value)

    def render_state(self, record: User) -> Look:
        return _look(record)

    def value_held(self, record: User) -> str:
        roles = self.names.roles_of(record)
        return "; ".join(f"{grant.get_role_display()} {scope}" for grant, scope in roles)

    value_kind = render_kind
    value_state = render_state


def users(request: Request) -> HttpResponse:
    rows = people.users_for(request.user)
    menus = {"kind": ("Kind", Kind.choices), "role": ("Role", Role.choices)}
    found = listing(request, UserTable, UserFilter, rows, menus, names=ScopeNames(request.user))
    return live.page(request, "people/users.html", {"listing": found})


def user(request: Request, pk: int) -> HttpResponse:
    person = _user_or_404(request, pk)
    context = {
        "person": person,
        "state": _look(person),
        "roles": ScopeNames(request.user).roles_of(person),
        "roles_fixed": people.why_not_set_roles(person),
        "listing": token_listing(request, person),
    }
    return live.page(request, "people/user.html", context)


def add(request: Request, service: bool) -> HttpResponse:
    request.user.require(Role.ADMIN)
    return dialog(
        request,
        title="Add a service account" if service else "Add a local user",
        button="Add",
        text="It uses the API with tokens. It cannot sign in or approve."
        if service
        else "People who use single sign-on appear by themselves when they first sign in.",
        form=(ServiceAccountForm if service else UserForm)(posted(request), request.user),
        act=lambda values: _url(add_user(**values, is_service=service, actor=request.user)),
        back=reverse("users"),
    )


def give_role(request: Request, pk: int) -> HttpResponse:
    person = _user_or_404(request, pk)
    return dialog(
        request,
        title=f"Give {person} a role",
        button="Give role",
        text="It replaces any role that they have on the same scope.",
        form=RoleForm(posted(request), request.user),
        act=lambda values: people.give_role(person, actor=request.user, **values),
        back=_url(person),
        refusal=people.why_not_set_roles(person),
    )


def remove_role(request: Request, pk: int, grant_id: int) -> HttpResponse:
    person = _user_or_404(request, pk)
    grant = get_object_or_404(person.grants, pk=grant_id)
    return dialog(
        request,
        title=f"Remove {grant} from {person}?",
        button="Remove role",
        text="This applies at once, to their tokens too.",
        act=lambda values: people.remove_role(person, scope=grant.scope, actor=request.user),
        back=_url(person),
        danger=True,
        refusal=people.why_not_set_roles(person),
    )


def set_active(request: Request, pk: int, active: bool) -> HttpResponse:
    person, verb = _user_or_404(request, pk), "Activate" if active else "Deactivate"
    return dialog(
        request,
        title=f"{verb} {person}?",
        button=verb,
        text="Their roles apply again. Their old tokens stay revoked."
        if active
        else "They are signed out, cannot sign in, and their tokens are revoked.",
        act=lambda values: people.set_active(person, active, actor=request.user),
        back=_url(person),
        danger=not active,
    )


def delete(request: Request, pk: int) -> HttpResponse:
    person = _user_or_404(request, pk)
    text = "Their roles and tokens are deleted. The audit log keeps what they did."
    if person.kind == Kind.SSO:
        text += " Signing in again adds them back, so to keep them out, deactivate them instead."

    def act(values: object) -> str:
        people.delete_user(person, actor=request.user)
        return reverse("users")

    return dialog(
        request,
        title=f"Delete {person}?",
        button="Delete user",
        text=text,
        act=act,
        back=_url(person),
        danger=True,
    )


def _user_or_404(request: Request, pk: int) -> User:
    return get_object_or_404(people.users_for(request.user), pk=pk)


def _url(person: User) -> str:
    return reverse("user", args=[person.pk])


def _look(person: User) -> Look:
    if not person.is_active:
        return Look("Deactivated", IDLE, "no-symbol")
    return Look("Active", DONE, "check") if person.roles else Look("No role", ATTENTION, "minus")


urlpatterns = [
    path(f"settings/users/{route}", view, options, name)
    for route, view, options, name in (
        ("", users, {}, "users"),
        ("new/", add, {"service": False}, "add_user"),
        ("new-service/", add, {"service": True}, "add_service_account"),
        ("<int:pk>/", user, {}, "user"),
        ("<int:pk>/roles/new/", give_role, {}, "give_role"),
        ("<int:pk>/roles/<int:grant_id>/remove/", remove_role, {}, "remove_role"),
        ("<int:pk>/activate/", set_active, {"active": True}, "activate_user"),
        ("<int:pk>/deactivate/", set_active, {"active": False}, "deactivate_user"),
        ("<int:pk>/delete/", delete, {}, "delete_user"),
    )
]
