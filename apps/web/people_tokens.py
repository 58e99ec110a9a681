from datetime import datetime

import django_tables2 as tables
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from django.utils.html import format_html
from django.views.decorators.cache import never_cache

from apps.accounts import people, tokens
from apps.accounts.filters import TokenFilter
from apps.accounts.models import Role, Token, User
from apps.web.kit import cells, live
from apps.web.kit.dialogs import dialog, posted
from apps.web.kit.http import Request
from apps.web.kit.statuses import DONE, IDLE, Look
from apps.web.kit.submissions import render_secret
from apps.web.kit.tables import Listing, Table, derived, listing
from apps.web.people_forms import TokenForm

LOOKS = {
    Token.State.ACTIVE: Look("Active", DONE, "check"),
    Token.State.EXPIRED: Look("Expired", IDLE, "clock"),
    Token.State.REVOKED: Look("Revoked", IDLE, "no-symbol"),
}


class TokenTable(Table):
    noun = "token"
    advice = "A token lets a script use the API with its owner's roles."

    name = tables.Column("Token")
    user = tables.Column("Acts as", order_by="user__username")
    created_at = tables.Column("Made")
    expires_at = tables.Column("Expires", default="Never")
    last_used_at = tables.Column("Last used", default="Never")
    state = derived("State")
    actions = derived("")

    def render_user(self, value: User) -> str:
        return cells.link("user", value.pk, value.username)

    def render_created_at(self, value: datetime) -> str:
        return cells.ago(value)

    def render_expires_at(self, value: datetime) -> str:
        return cells.when(value)

    def render_last_used_at(self, value: datetime) -> str:
        return cells.ago(value)

    def render_state(self, record: Token) -> Look:
        return LOOKS[record.state]

    def render_actions(self, record: Token) -> str:
        if record.state != Token.State.ACTIVE:
            return ""
        opens = cells.opens(reverse("revoke_token", args=[record.pk]))
        return format_html('<a class="button small" {}>Revoke</a>', opens)

    value_state = render_state


def token_listing(request: Request, owner: User) -> Listing:
    rows = tokens.tokens_for(request.user).filter(user=owner)
    return listing(request, TokenTable, TokenFilter, rows, exclude=["user"])


def all_tokens(request: Request) -> HttpResponse:
    request.user.require(Role.ADMIN)
    found = listing(request, TokenTable, TokenFilter, tokens.tokens_for(request.user))
    return live.page(request, "people/tokens.html", {"listing": found})


@never_cache
def issue(request: Request, pk: int | None = None) -> HttpResponse:
    actor = request.user
    owner = actor if pk is None else get_object_or_404(people.users_for(actor), pk=pk)
    tokens.require_issuer(actor, owner)
    back = _page_of(owner, actor)
    issued: list[Token | str] = []
    response = dialog(
        request,
        title=f"New token for {owner}",
        button="Make token",
        text=f"Whoever has it can do all that {owner} can, through the API.",
        form=TokenForm(posted(request)),
        act=lambda values: issued.extend(tokens.issue(owner, actor=actor, **values)),
        back=back,
    )
    if not issued:
        return response
    # Answered in place, because a redirect would need the secret to be stored.
    token, secret = issued
    template = "people/_secret.html" if request.htmx else "people/secret.html"
    context = {"token": token, "secret": secret, "back": back}
    return render_secret(request, template, context, return_url=back)


def revoke(request: Request, pk: int) -> HttpResponse:
    token = get_object_or_404(tokens.tokens_for(request.user), pk=pk)
    return dialog(
        request,
        title=f"Revoke {token}?",
        button="Revoke token",
        text=f"Whatever uses it can no longer act as {token.user}. This cannot be undone.",
        act=lambda values: tokens.revoke(token, actor=request.user),
        back=_page_of(token.user, request.user),
        danger=True,
    )


def _page_of(owner: User, viewer: User) -> str:
    return reverse("profile") if owner == viewer else reverse("user", args=[owner.pk])


urlpatterns = [
    path("settings/tokens/", all_tokens, name="tokens"),
    path("settings/users/<int:pk>/tokens/new/", issue, name="new_token"),
    path("account/tokens/new/", issue, name="new_token"),
    path("account/tokens/<int:pk>/revoke/", revoke, name="revoke_token"),
]
