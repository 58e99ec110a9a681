import django_tables2 as tables
from allauth.socialaccount.adapter import get_adapter
from django.conf import settings
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from django.utils.html import format_html

from apps.accounts import mappings
from apps.accounts.filters import MappingFilter
from apps.accounts.models import Role, RoleMapping
from apps.web.kit import cells, live
from apps.web.kit.dialogs import dialog, posted
from apps.web.kit.http import Request
from apps.web.kit.tables import Table, derived, listing
from apps.web.people_forms import MappingForm, ScopeNames


class MappingTable(Table):
    noun = "mapping"
    advice = "Until a group or app role is mapped, single sign-on lets nobody in."

    claim = tables.Column("Kind")
    value = tables.Column(attrs={"td": {"class": "version"}})
    role = tables.Column()
    scope = derived("On", "scope")
    actions = derived("")

    def __init__(self, rows: object, names: ScopeNames) -> None:
        super().__init__(rows)
        self.names = names

    def render_scope(self, record: RoleMapping) -> str:
        return self.names[record.scope]

    def render_actions(self, record: RoleMapping) -> str:
        return format_html(
            '<a class="button small" {}>Edit</a> <a class="button small" {}>Delete</a>',
            cells.opens(reverse("edit_role_mapping", args=[record.pk])),
            cells.opens(reverse("delete_role_mapping", args=[record.pk])),
        )

    value_scope = render_scope


def role_mappings(request: Request) -> HttpResponse:
    rows, names = mappings.mappings_for(request.user), ScopeNames(request.user)
    menus = {"role": ("Role", Role.choices)}
    context = {
        "listing": listing(request, MappingTable, MappingFilter, rows, menus, names=names),
        "providers": get_adapter().list_providers(request),
        "redirect_uri": settings.PUBLIC_URL + reverse("openid_connect_callback", args=["sso"]),
    }
    return live.page(request, "people/mappings.html", context)


def edit(request: Request, pk: int | None = None) -> HttpResponse:
    rows = mappings.mappings_for(request.user)
    mapping = RoleMapping() if pk is None else get_object_or_404(rows, pk=pk)
    return dialog(
        request,
        title=f"Edit {mapping}" if pk else "Map a group or app role",
        button="Save",
        text="People whom it already matched are changed at once, others when they next sign in.",
        form=MappingForm(posted(request), request.user, model_to_dict(mapping)),
        act=lambda values: mappings.save_mapping(mapping, actor=request.user, **values),
        back=reverse("role_mappings"),
    )


def delete(request: Request, pk: int) -> HttpResponse:
    mapping = get_object_or_404(mappings.mappings_for(request.user), pk=pk)
    return dialog(
        request,
        title=f"Delete the mapping of {mapping.value}?",
        button="Delete mapping",
        text="People lose this role at once. Anyone left without a role is signed out.",
        act=lambda values: mappings.delete_mapping(mapping, actor=request.user),
        back=reverse("role_mappings"),
        danger=True,
    )


urlpatterns = [
    path("settings/role-mappings/", role_mappings, name="role_mappings"),
    path("settings/role-mappings/new/", edit, name="add_role_mapping"),
    path("settings/role-mappings/<int:pk>/edit/", edit, name="edit_role_mapping"),
    path("settings/role-mappings/<int:pk>/delete/", delete, name="delete_role_mapping"),
]
