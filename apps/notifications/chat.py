"""Messages to Slack, Teams, e-mail and the rest, through Apprise.

Apprise is imported at first use, because loading its plugins takes a second or more.
"""

import logging
import re
import sys
from typing import TYPE_CHECKING, Any

from apps.notifications.models import Delivery
from apps.outbound import addresses
from apps.outbound.errors import OutboundError
from apps.outbound.guard import guarded
from apps.planning.errors import Invalid

if TYPE_CHECKING:
    from apprise import NotifyBase

SECONDS = 20
REFUSED_OPTIONS = {
    **dict.fromkeys(
        ("template", "keyfile", "subfile", "pgppub", "pgpprv", "pgpkey"), "can read a local file"
    ),
    **dict.fromkeys(("retry", "wait"), "would repeat what fleetweb already retries"),
    "redirect": "would follow redirects",
    "optional": "would report a failure as a success",
    "format": "would let text be read as markup",
}
# Apprise escapes the body for most services, but not Teams' titles or Discord's mentions.
INERT = {"<": "‹", ">": "›", "](": "] (", "@": "@\N{ZERO WIDTH SPACE}"}

# Its warnings quote URLs and answers. We take only the status from them.
logging.getLogger("apprise").propagate = False


def service_of(url: str) -> str:
    """The name of the service that `url` stands for. Raises `Invalid`."""
    return str(_load(url).service_name)


def send(delivery: Delivery) -> None:
    import apprise

    try:
        service = _load(delivery.destination.url.reveal())
    except Invalid as invalid:
        raise OutboundError(invalid.problems["url"]) from None
    event, sender = delivery.event, apprise.Apprise(service, asset=service.asset)
    body, form = f"{_inert(event.body)}\n\n{event.link}", apprise.NotifyFormat.TEXT
    if service.notify_format == apprise.NotifyFormat.MARKDOWN:
        # Apprise's own conversion would escape the link too.
        text = re.sub(r"[\\`*_\[\]#~]", r"\\\g<0>", _inert(event.body)).replace("\n", "\n\n")
        body, form = f"{text}\n\n[Open in fleetweb]({event.link})", apprise.NotifyFormat.MARKDOWN
    result = guarded(
        lambda: sender.notify(body.strip(), _inert(event.title), body_format=form), seconds=SECONDS
    )
    if not result:
        status = re.search(r"error=(\d{3})\b", " ".join(each.message for each in result.logs()))
        problem = f"answered {status[1]}" if status else "was not reached, or refused the message"
        raise OutboundError(f"{service.service_name} {problem}.")


def _load(url: str) -> NotifyBase:
    import apprise

    try:
        parsed = apprise.plugins.url_to_dict(url)  # type: ignore[no-untyped-call]
    except ValueError, TypeError, AttributeError:  # Each plugin has a parser of its own.
        parsed = None
    service = None
    if parsed:
        _check(parsed, apprise.plugins.N_MGR[parsed["schema"]])
        asset = apprise.AppriseAsset(
            app_id="fleetweb",
            app_desc="fleetweb",
            image_url_mask="",
            image_url_logo="",
            http_redirects=False,
        )
        service = apprise.Apprise.instantiate(parsed, asset=asset)
    if service is None:
        examples = "a Slack or Teams webhook address, or mailtos://user:password@example.com"
        raise Invalid({"url": f"Apprise cannot use this URL. Give, for example, {examples}."})
    return service


def _check(parsed: dict[str, Any], plugin: type) -> None:
    # Allowing, rather than listing what to refuse, also keeps out local plugins yet to be written.
    speaks_http = any(hasattr(sys.modules[each.__module__], "requests") for each in plugin.__mro__)
    if not speaks_http and parsed["schema"] not in {"mailto", "mailtos"}:
        raise Invalid({"url": "Only e-mail and services that are reached over HTTP are allowed."})
    options = parsed.get("qsd") or {}
    for name, why in REFUSED_OPTIONS.items():
        if name in options:
            raise Invalid({"url": f"Remove the option “{name}”, which {why}."})
    if any(addresses.is_forbidden(host or "") for host in (parsed["host"], options.get("smtp"))):
        raise Invalid({"url": addresses.REFUSAL})


def _inert(text: str) -> str:
    for markup, lookalike in INERT.items():
        text = text.replace(markup, lookalike)
    return text
