"""HTTP to an address that an admin chose."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter

from apps.outbound import addresses
from apps.outbound.errors import OutboundError
from apps.outbound.guard import guarded
from apps.planning.errors import Invalid

__all__ = ["Answer", "OutboundError", "check_url", "get_origin", "request"]

SECONDS = 10.0
CONNECT_SECONDS = 4.0
MAX_BYTES = 1_000_000

# The first match wins. The library's own messages quote the URL, so they are never passed on.
FAILURES = {
    requests.exceptions.SSLError: "TLS failed. Check the certificate, and that it speaks HTTPS.",
    requests.exceptions.ProxyError: "The proxy did not connect.",
    requests.Timeout: "The connection timed out.",
    requests.ConnectionError: "No connection: the name is unknown, or the server is down.",
    ValueError: "The address or a header is not valid.",
}


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    text: str


def check_url(url: str) -> None:
    """Makes no DNS look-up. What a name stands for is checked at each connection."""
    try:
        parts = urlsplit(requests.Request("GET", url).prepare().url or "")
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in {"http", "https"} or not parts.hostname or len(url.split()) != 1:
        raise Invalid({"url": "Give a full address that starts with https:// or http://."})
    if addresses.is_forbidden(parts.hostname):
        raise Invalid({"url": addresses.REFUSAL})


def get_origin(url: str) -> tuple[str, str | None, int]:
    """Return the scheme, host and port that `request` connects to for `url`."""
    parts = urlsplit(requests.Request("GET", url).prepare().url or "")
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def request(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    params: Mapping[str, str] | None = None,
    data: Mapping[str, str] | bytes | None = None,
) -> Answer:
    """Any status is an answer, and a redirect is not followed."""
    headers = {"User-Agent": "fleetweb", **(headers or {})}
    wanted = requests.Request(method, url, headers, params=params, data=data)
    try:
        return guarded(lambda: _exchange(wanted.prepare()), seconds=SECONDS)
    except (OSError, ValueError) as error:
        known = (text for kind, text in FAILURES.items() if isinstance(error, kind))
        raise OutboundError(next(known, "The answer could not be read.")) from None


def _exchange(prepared: requests.PreparedRequest) -> Answer:
    # A proxy would connect in our place, out of the guard's sight.
    if addresses.resolves_to_forbidden(urlsplit(prepared.url or "").hostname or ""):
        raise OutboundError(addresses.REFUSAL)
    # A session would add credentials from ~/.netrc, and read a redirect's body without limit.
    found = requests.Session().merge_environment_settings(prepared.url, {}, True, True, None)
    options: dict[str, Any] = dict(found)  # The environment's proxies and certificates.
    with (
        closing(HTTPAdapter()) as adapter,
        adapter.send(prepared, timeout=(CONNECT_SECONDS, SECONDS), **options) as response,
    ):
        body = b""
        for chunk in response.iter_content(65_536):
            body += chunk
            if len(body) > MAX_BYTES:
                raise OutboundError("The answer is larger than 1 MB.")
        return Answer(response.status_code, body.decode(errors="replace"))
