"""The steps that create, edit and delete a strategy in Azure."""

from datetime import datetime

from apps.fleets.models import Fleet
from apps.gateway.azure import Write
from apps.gateway.errors import Changed, Rejected
from apps.mirror.store import abandon, read_one, store
from apps.operations import steps
from apps.operations.models import Operation
from apps.planning.documents import Document, dig
from apps.planning.errors import Refused
from apps.planning.formats.resources import READ_ONLY
from apps.planning.strategy import Stages, parse_stages
from apps.strategies.models import Strategy

CREATE, EDIT, DELETE = "strategy.create", "strategy.edit", "strategy.delete"
CHANGED = "Not saved, because someone changed it in Azure meanwhile. Compare the two versions."


def body_with(stages: Stages, properties: Document) -> Document:
    """Azure's own document with other stages, so that fields we do not know survive."""
    kept = {
        name: value
        for name, value in properties.items()
        # A run shows its strategy's ID beside its stages, but Azure accepts only one of them.
        if name not in {*READ_ONLY, "updateStrategyId"}
    }
    strategy = {**dig(properties, "strategy", default={}), "stages": stages}
    return {"properties": {**kept, "strategy": strategy}}


class SaveStages(steps.ResourceStep):
    """Of a strategy or a run. Payload: `stages`, and the `base` that they replace."""

    def prepare(self) -> Write | None:
        document = self.current()
        if _stages_in(document) != self.payload["base"]:
            if self._is_saved(document):
                return None
            raise Refused(CHANGED)
        etag = document.get("eTag") or ""
        # The old stages under a new version: an unanswered try may have been undone.
        if self.operation.unanswered and etag != self.operation.seen["etag"]:
            raise Refused(steps.REPLACED)
        self.operation.seen = {"etag": etag}
        body = body_with(self.payload["stages"], document["properties"])
        return Write("put", self.resource, body, etag)

    def took_effect(self) -> bool:
        document = self.current()
        changed = document.get("eTag") != self.operation.seen["etag"]
        return changed and (self.operation.accepted or self._is_saved(document))

    def starts_over_after(self, error: Rejected) -> bool:
        return isinstance(error, Changed)

    def current(self) -> Document:
        if document := self.read():
            return document
        raise Refused("Not saved, because it was deleted in Azure meanwhile.")

    def _is_saved(self, document: Document) -> bool:
        actual, wanted = _stages_in(document), self.payload["stages"]
        # `holds` alone would overlook a gate or a limit that we removed.
        return steps.holds(actual, wanted) and parse_stages(actual) == parse_stages(wanted)


class StrategyStep(steps.ResourceStep):
    def read(self) -> Document | None:
        return read_one(Strategy, self.resource, self._keep)

    def _keep(self, document: Document, read_at: datetime) -> None:
        fleet = Fleet.objects.get(key=self.resource.parent.key)
        store(Strategy, [document], read_at=read_at, links=lambda _: {"fleet_id": fleet.pk})


class CreateStrategy(steps.Create, StrategyStep):
    pass


class EditStrategy(SaveStages, StrategyStep):
    pass


class DeleteStrategy(steps.Delete, StrategyStep):
    pass


def _stages_in(document: Document) -> Stages:
    return list(dig(document, "properties", "strategy", "stages", default=[]))


def clean_up_failed_creation(operation: Operation) -> None:
    if operation.error:
        abandon(Strategy, operation.key)
