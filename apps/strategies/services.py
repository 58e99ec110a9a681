"""What people can do with a strategy. Each change records an operation; `writes` carries it out."""

from typing import Any, Literal

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from apps.accounts.models import Role, User
from apps.fleets.models import Fleet
from apps.fleets.rules import check_api_version, check_in_azure
from apps.fleets.selectors import clusters_of, roster
from apps.mirror.store import reserve
from apps.operations import services as operations
from apps.operations.models import Operation
from apps.planning import starter, wording
from apps.planning.differences import differences
from apps.planning.documents import Document
from apps.planning.errors import Invalid, Refused
from apps.planning.formats import exporting
from apps.planning.formats.importing import read_stages
from apps.planning.formats.resources import FleetDocuments
from apps.planning.ids import ResourceId
from apps.planning.strategy import Stages
from apps.planning.strategy_rules import name_problem, preview_fields, words_in
from apps.strategies.models import Strategy
from apps.strategies.writes import CHANGED, CREATE, DELETE, EDIT, body_with

GONE = "This strategy is not in Azure."


@transaction.atomic
def create_strategy(
    fleet: Fleet, name: str, stages: object, *, actor: User, keep_unknown: bool = False
) -> Strategy:
    actor.require(Role.OPERATOR, fleet.key)
    if problem := name_problem(name):
        raise Invalid({"name": problem})
    wanted = stages_to_save(stages, name=name, base=[], keep_unknown=keep_unknown)
    check_in_azure(fleet)
    resource = ResourceId(f"{fleet.resource_id}/updateStrategies/{name}")
    body = body_with(wanted, {})
    strategy = reserve(Strategy, resource, fleet=fleet, document=body)
    operations.submit(
        CREATE,
        resource,
        actor=actor,
        summary=f"Create strategy {name} in {fleet.name}",
        payload={"body": body, "stages": wanted, "base": []},
        after={"stages": wanted},
    )
    return strategy


@transaction.atomic
def edit_strategy(
    strategy: Strategy, stages: object, *, actor: User, etag: str = "", keep_unknown: bool = False
) -> Strategy:
    """`etag` is that of the version that the person saw. Without it, our copy counts as seen."""
    strategy = _lock(strategy, actor)
    base = strategy.stages
    wanted = stages_to_save(stages, name=strategy.name, base=base, keep_unknown=keep_unknown)
    if refusal := why_not_edit(strategy):
        raise Refused(refusal)
    if etag and etag != strategy.etag:
        raise Refused(CHANGED)
    if differences(base, wanted):
        operations.submit(
            EDIT,
            strategy.arm_id,
            actor=actor,
            summary=f"Edit strategy {strategy.name} in {strategy.fleet.name}",
            payload={"stages": wanted, "base": base},
            before={"stages": base},
            after={"stages": wanted},
        )
    return strategy


@transaction.atomic
def delete_strategy(strategy: Strategy, *, actor: User) -> Strategy:
    strategy = _lock(strategy, actor)
    if refusal := why_not_delete(strategy):
        raise Refused(refusal)
    operations.submit(
        DELETE,
        strategy.arm_id,
        actor=actor,
        summary=f"Delete strategy {strategy.name} from {strategy.fleet.name}",
        payload={"etag": strategy.etag},
        before={"stages": strategy.stages},
    )
    return strategy


def why_not_edit(strategy: Strategy) -> str | None:
    if busy := operations.pending().filter(key=strategy.key).first():
        return f"“{busy.summary}” is still on its way to Azure. Try again when it is done."
    return None if strategy.in_azure else GONE


def why_not_delete(strategy: Strategy) -> str | None:
    if users := strategy.profiles.present().values_list("name", flat=True):
        return f"Auto-upgrade profiles use this strategy: {wording.some(users)}. Delete them first."
    return why_not_edit(strategy)


def stages_to_save(value: object, *, name: str, base: Stages, keep_unknown: bool) -> Stages:
    """An unknown field is a misspelling, unless Azure already holds it or `keep_unknown` is set."""
    stages = read_stages(value, name, keep_unknown or words_in(base))
    check_api_version({*preview_fields(stages), *preview_fields(base)})
    return stages


def saves_in(fleet: Fleet) -> QuerySet[Operation]:
    """The operations that carry a draft of a strategy or of a run's stages, newest first."""
    return Operation.objects.filter(key__startswith=f"{fleet.key}/", payload__has_key="base")


def unsaved_drafts(fleet: Fleet) -> QuerySet[Operation]:
    """The saves of strategies that failed, and that nothing has come after."""
    later = Operation.objects.filter(key=OuterRef("key"), pk__gt=OuterRef("pk"))
    failed = saves_in(fleet).filter(kind__in=(CREATE, EDIT), state=Operation.State.FAILED)
    return failed.exclude(Exists(later))


def suggest_stages(fleet: Fleet, by: Literal["environment", "region"] | None = None) -> Stages:
    if not (members := roster(fleet)):
        raise Refused(f"{fleet.name} has no members to build a strategy from. Join clusters first.")
    clusters = {row.key: row.facts for row in clusters_of(fleet) if row.facts}
    return starter.suggest(members, clusters, by)


def export(row: Strategy | Fleet, to: str, accept_loss: bool = False) -> exporting.Export:
    if row.changed_at is None:
        raise Refused(f"{row.name} is not in Azure.")
    if isinstance(row, Strategy):
        return exporting.export_strategy(
            row.name, row.stages, to, fleet_id=row.fleet.resource_id, accept_loss=accept_loss
        )
    documents = FleetDocuments(
        row.document,
        members=_documents(row.members),
        strategies=_documents(row.strategies),
        profiles=_documents(row.profiles),
        runs=_documents(row.runs),
        exclusions=dict(row.runs.present().values_list("name", "excluded")),
    )
    return exporting.export_fleet(documents, to, accept_loss=accept_loss)


def _documents(rows: Any) -> list[Document]:
    return list(rows.present().exclude(changed_at=None).values_list("document", flat=True))


def _lock(strategy: Strategy, actor: User) -> Strategy:
    actor.require(Role.OPERATOR, strategy.key)
    return Strategy.objects.select_for_update(no_key=True).get(pk=strategy.pk)
