"""Creating, editing and deleting, for any resource. An owner supplies how to read it."""

from abc import abstractmethod
from typing import Any

from apps.gateway.azure import Write
from apps.gateway.errors import NotFound, Rejected, explain
from apps.operations.registry import NotYet, Step
from apps.planning.documents import Document, dig
from apps.planning.errors import Refused

GOING = {"Deleting", "Leaving"}
REPLACED = "Someone edited or re-created it in Azure meanwhile, so fleetweb left it alone."


class ResourceStep(Step):
    @abstractmethod
    def read(self) -> Document | None:
        """Read the resource from Azure and store it. None if it is not there."""

    def settled(self, document: Document) -> bool:
        """Azure shows a write's fields at once, and may still fail to carry it out."""
        state = dig(document, "properties", "provisioningState", default="Succeeded")
        # While we hold a URL to poll, Azure's verdict and its reason come from there.
        if state == "Succeeded" or self.operation.poll_url:
            return True
        if state in {"Failed", "Canceled"}:
            _, reason = explain(dig(document, "properties", "status", "lastOperationError"))
            raise Refused(f"Azure shows it as {state}. {reason}".strip())
        raise NotYet(3, f"Azure shows it as {state}.")


class Create(ResourceStep):
    """Payload: `body`."""

    def prepare(self) -> Write | None:
        return Write("put", self.resource, self.payload["body"], create=True)

    def took_effect(self) -> bool:
        document = self.read()
        if document is None:
            return False
        ours = self.operation.accepted or holds(document, self.payload["body"])
        return ours and self.settled(document)


class Edit(ResourceStep):
    """Payload: `verb` (put or patch), `body`, the `etag` of the version that the user saw, and
    `same` if our copy already had these values."""

    @abstractmethod
    def shows_edit(self, document: Document) -> bool:
        """Whether the fields that we edit are exactly as sent, with nothing left over."""

    def prepare(self) -> Write | None:
        # Our copy may be old, so only Azure can say that there is nothing to do.
        if self.payload["same"] and self.shows_edit(self._existing()):
            return None
        return Write(
            self.payload["verb"], self.resource, self.payload["body"], self.payload["etag"]
        )

    def took_effect(self) -> bool:
        document = self._existing()
        return self.shows_edit(document) and self.settled(document)

    def _existing(self) -> Document:
        if document := self.read():
            return document
        raise Refused("It was deleted in Azure meanwhile.")


class Delete(ResourceStep):
    """Payload: `etag`, if the version matters."""

    def prepare(self) -> Write | None:
        if (document := self.read()) is None:
            return None
        self.operation.seen = {"born": born(document)}
        return Write("delete", self.resource, etag=self.payload.get("etag", ""))

    def took_effect(self) -> bool:
        document = self.read()
        if dig(document, "properties", "provisioningState") in GOING:
            raise NotYet(3, "Azure is removing it.")
        if document is None:
            return True
        replaced: bool = born(document) != self.operation.seen["born"]
        if replaced and not self.operation.accepted:
            raise Refused(REPLACED)
        return replaced

    def starts_over_after(self, error: Rejected) -> bool:
        return isinstance(error, NotFound)


def born(document: Document) -> str:
    """Tells a resource from a later one of the same name. An edit may renew it too."""
    return str(dig(document, "systemData", "createdAt", default=""))


def holds(actual: Any, wanted: Any) -> bool:
    """Whether Azure's document has all that we sent. It adds fields and omits empty ones."""
    if actual is None:
        return not wanted
    if isinstance(wanted, dict) and isinstance(actual, dict):
        fields = {name.lower(): value for name, value in actual.items()}
        return all(holds(fields.get(name.lower()), value) for name, value in wanted.items())
    if isinstance(wanted, list) and isinstance(actual, list):
        return len(actual) == len(wanted) and all(map(holds, actual, wanted, strict=False))
    if isinstance(wanted, str) and wanted.startswith("/subscriptions/"):
        return wanted.lower() == str(actual).lower()
    return bool(actual == wanted)
