"""Settings for single sign-on, the limits on sign-in attempts, and API tokens."""

import re
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from fleetweb.environment import public_url, text

# allauth trusts an ID token because of where it came from, so that must be TLS or this machine.
_ISSUER = re.compile(r"(https://[^/\s@?#]+|http://(localhost|127\.0\.0\.1)(:\d+)?)(/[^\s?#]*)?")


def providers() -> dict[str, Any]:
    names = [f"FLEETWEB_OIDC_{part}" for part in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET")]
    issuer, client_id, secret = values = [text(name) for name in names]
    if not any(values):
        return {}
    if missing := [name for name in names if not text(name)]:
        raise ImproperlyConfigured(f"Single sign-on also needs {' and '.join(missing)}.")
    if not _ISSUER.fullmatch(issuer):
        raise ImproperlyConfigured(
            "FLEETWEB_OIDC_ISSUER must be an https URL, such as "
            "https://login.microsoftonline.com/TENANT_ID/v2.0."
        )
    app = {
        "provider_id": "sso",
        "name": text("FLEETWEB_OIDC_NAME", "single sign-on"),
        "client_id": client_id,
        "secret": secret,
        "settings": {
            "server_url": issuer.rstrip("/"),
            "scope": ["openid", *text("FLEETWEB_OIDC_SCOPES", "profile email").split()],
            "oauth_pkce_enabled": True,
            # Entra ID puts groups and app roles in the ID token only.
            "fetch_userinfo": False,
        },
    }
    return {"openid_connect": {"APPS": [app]}}


def proxy_count() -> int:
    given = text("FLEETWEB_PROXY_COUNT", "0")
    if not given.isdecimal():
        raise ImproperlyConfigured("FLEETWEB_PROXY_COUNT must be a whole number, such as 1.")
    return int(given)


SIGN_IN_APPS = ["allauth.socialaccount", "allauth.socialaccount.providers.openid_connect"]
API_AUTHENTICATION = "apps.accounts.authentication.BearerToken"

SOCIALACCOUNT_ADAPTER = "apps.accounts.single_sign_on.ProviderAdapter"
SOCIALACCOUNT_PROVIDERS = providers()
SOCIALACCOUNT_REQUESTS_TIMEOUT = 10
# Behind a proxy that ends TLS, the redirect URI must still say https.
ACCOUNT_DEFAULT_HTTP_PROTOCOL = public_url().partition(":")[0]

ALLAUTH_TRUSTED_PROXY_COUNT = proxy_count()
ACCOUNT_RATE_LIMITS = {
    "login": "30/m/ip",
    "login_failed": "10/m/ip,5/5m/key",
    "single_sign_on": "60/m/ip",
}
