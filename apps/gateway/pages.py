"""Reading a reply strictly, so that a malformed one never passes for an empty one."""

import re
from typing import Any

from azure.core.rest import HttpResponse

from apps.gateway.errors import Unclear
from apps.planning.documents import Document
from apps.planning.formats.values import UNSTORABLE

MALFORMED = "Azure sent a reply that fleetweb cannot read. It will ask again."
# JSON can carry them only as escapes, so most replies need no second pass.
UNSTORABLE_ESCAPE = re.compile(rb"\\u(0000|[dD][89a-fA-F])")


def document_in(response: HttpResponse) -> Document:
    try:
        document = response.json()
        if UNSTORABLE_ESCAPE.search(response.content):
            document = _storable(document)
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise Unclear(MALFORMED)
    return document


def items_in(response: HttpResponse) -> list[Document]:
    items = document_in(response).get("value")
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise Unclear(MALFORMED)
    return items


def _storable(value: Any) -> Any:
    """PostgreSQL stores no NUL and no lone surrogate, and one tag must not stop a sync."""
    if isinstance(value, dict):
        return {_storable(name): _storable(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_storable(each) for each in value]
    return UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) else value
