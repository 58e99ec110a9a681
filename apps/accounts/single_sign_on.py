"""Who an ID token is, and what they may do. django-allauth runs the protocol."""

import logging
import re
from collections.abc import Mapping
from itertools import count
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from requests import RequestException

from apps.accounts import mappings, roles
from apps.accounts.models import RoleMapping, User
from apps.accounts.services import name_is_taken
from apps.audit import log
from apps.planning.errors import Refused

logger = logging.getLogger(__name__)

IdToken = Mapping[str, Any]

NO_ID_TOKEN = "The provider sent no ID token."
DEACTIVATED = "An admin has deactivated this account."
NO_MAPPING = "None of your groups or app roles has a role in fleetweb. Ask an admin for one."
OVERAGE = (
    "You are in too many groups for the provider to list them, so only your app roles count. "
    "Ask an admin to give you one, or to send only the groups assigned to fleetweb."
)
FAILED = "The provider did not complete the sign-in. If it happens again, fleetweb's log says why."


class ProviderAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        """Naming the user here bypasses allauth's own sign-up and its linking of accounts."""
        token = sociallogin.account.extra_data.get("id_token")
        try:
            sociallogin.user = admit(token)
        except Refused as refusal:
            raise ImmediateHttpResponse(_turn_away(request, str(refusal), 403)) from refusal
        if _groups_left_out(token) and RoleMapping.objects.filter(claim="groups").exists():
            messages.warning(request, OVERAGE)

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, exception: Exception | None = None, **_: Any
    ) -> None:
        told = request.GET.get("error_description") or request.GET.get("error")
        cause = exception and (exception.__cause__ or exception)
        status = 502 if isinstance(exception, RequestException) else 401
        raise ImmediateHttpResponse(
            failure(request, cause or told or "unknown or used state", status)
        )


def failure(request: HttpRequest, cause: object, status: int) -> HttpResponse:
    logger.warning("Single sign-on failed: %.500r", cause)
    return _turn_away(request, FAILED, status)


def admit(token: IdToken | None) -> User:
    """The token's user, with the roles that it maps to now."""
    if not token:
        raise Refused(NO_ID_TOKEN)
    identity, claims = f"{token['iss']} {token['sub']}", _claims(token)
    with roles.one_at_a_time():
        user = User.objects.filter(identity=identity).first()
        if user is None and mappings.matching(claims):
            user = _add(identity, _name(token))
        if user:
            mappings.apply(user, claims, actor=None, reason="The provider's claims at sign-in.")
            if user.roles:
                return user
        unmapped = OVERAGE if _groups_left_out(token) else NO_MAPPING
        why = DEACTIVATED if user and not user.is_active else unmapped
        name, sent = str(user or _name(token)), {"identity": identity, "claims": sorted(claims)}
        log.record("user.sign_in_refused", actor=None, subject=name, reason=why, after=sent)
    # Raised after the commit, because the roles that were lost must stay lost.
    raise Refused(why)


def _groups_left_out(token: IdToken) -> bool:
    """Entra ID sends a marker in place of more than 200 groups."""
    return "groups" in token.get("_claim_names", ()) or bool(token.get("hasgroups"))


def _claims(token: IdToken) -> set[tuple[str, str]]:
    found = set()
    for claim in RoleMapping.Claim.values:
        sent = token.get(claim)
        values = sent if isinstance(sent, list) else [sent]
        found |= {(claim, value) for value in values if isinstance(value, str)}
    return found


def _name(token: IdToken) -> str:
    given = token.get("preferred_username") or token.get("email") or token["sub"]
    return re.sub(r"[^\w.@+-]", "-", User.normalize_username(str(given)))[:140]


def _add(identity: str, wanted: str) -> User:
    names = (f"{wanted}-{number}" if number > 1 else wanted for number in count(1))
    user = User(username=next(name for name in names if not name_is_taken(name)), identity=identity)
    user.set_unusable_password()
    user.save()
    after = {"kind": user.kind, "identity": identity}
    log.record("user.added", actor=None, subject=user.username, after=after)
    return user


def _turn_away(request: HttpRequest, why: str, status: int) -> HttpResponse:
    return render(request, "account/refused.html", {"why": why}, status=status)
