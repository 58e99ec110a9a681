"""Messages as Standard Webhooks."""

import json
from base64 import b64decode, b64encode
from secrets import token_bytes

from django.utils import timezone
from standardwebhooks import Webhook

from apps.notifications.models import Delivery
from apps.outbound import http
from apps.planning.errors import Invalid

PREFIX = "whsec_"


def new_secret() -> str:
    return PREFIX + b64encode(token_bytes(32)).decode()


def check_secret(secret: str) -> None:
    """The library would accept any text, and silently drop what is not base64."""
    try:
        size = len(b64decode(secret.removeprefix(PREFIX), validate=True))
    except ValueError:
        size = 0
    if not 24 <= size <= 64:
        raise Invalid({"secret": f"Give {PREFIX} followed by 24 to 64 random bytes in base64."})


def send(delivery: Delivery) -> None:
    event, destination, now = delivery.event, delivery.destination, timezone.now()
    data = {
        "title": event.title,
        "body": event.body,
        "url": event.link,
        "resource_id": event.key or None,
        "owners": event.owners,
    }
    payload = {"type": event.kind, "timestamp": event.created_at.isoformat(), "data": data}
    body, message_id = json.dumps(payload), f"msg_{delivery.message_id.hex}"
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(destination.secret.reveal()).sign(message_id, now, body),
    }
    status = http.request(
        "POST", destination.url.reveal(), headers=headers, data=body.encode()
    ).status
    if not 200 <= status < 300:
        hint = " Redirects are not followed." if 300 <= status < 400 else ""
        raise http.OutboundError(f"The receiver answered {status}.{hint}")
