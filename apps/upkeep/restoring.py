"""Loading a backup into an empty database, and keeping what it had under way from going on."""

import gzip
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import IO, Any

from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Model

from apps.audit import log
from apps.campaigns import history
from apps.campaigns.models import LAUNCHING, Campaign, State
from apps.operations import runner
from apps.operations.models import Operation
from apps.operations.services import pending
from apps.outbound.secrets import EncryptedText, Secret
from apps.planning.errors import Refused
from apps.upkeep import backups, keys, sequences

# Migrating fills these, so they do not count as data. The backup's own rows replace theirs.
GENERATED = ("auth_permission", "django_content_type")
NEVER = datetime(9999, 1, 1, tzinfo=UTC)
NOT_RESUMED = (
    "It was pending in a restored backup, so it may have reached Azure since. It is not sent "
    "again: look at the resource, and ask again if it is still needed."
)
DAMAGED = "The file is damaged, or is no fleetweb backup. Nothing was loaded."


@dataclass(frozen=True, slots=True)
class Restored:
    rows: int
    made_at: str
    operations: list[Operation]
    campaigns: list[Campaign]


def restore(file: IO[bytes], *, without_secrets: bool = False) -> Restored:
    lines = _lines(file)
    header = next(lines, None)
    if not isinstance(header, dict) or header.get("format") != backups.FORMAT:
        raise Refused(DAMAGED)
    if not without_secrets and not keys.opens(Secret(header["sample"])):
        raise Refused(
            "This key does not open the backup's secrets. Set FLEETWEB_SECRET_KEY or "
            "FLEETWEB_SECRET_KEY_FALLBACKS to the key that it was made under; an embedded "
            "installation keeps that in the file `secret` in its data folder. If the key is lost, "
            "pass --without-secrets, and enter those of health checks and destinations again."
        )
    _require_empty()
    migrations = [(app, name) for app, name in header["migrations"]]
    _migrate_to(migrations)
    rows = _load(lines, backups.tables_at(migrations))
    call_command("migrate", verbosity=0)
    made_at = header["made_at"]
    with transaction.atomic():
        log.record("backup.restore", actor=None, subject=f"Backup of {made_at}")
        return Restored(rows, made_at, _fail_pending(), _pause_campaigns())


def _lines(file: IO[bytes]) -> Iterator[Any]:
    try:
        with gzip.open(file, "rt", encoding="utf-8") as lines:
            yield from map(json.loads, lines)
    except OSError, EOFError, ValueError, zlib.error:
        raise Refused(DAMAGED) from None


def _require_empty() -> None:
    with connection.cursor() as cursor:
        for table in set(connection.introspection.table_names()) - {
            "django_migrations",
            *GENERATED,
        }:
            cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} LIMIT 1")
            if cursor.fetchone():
                raise Refused(
                    f"The database is not empty: {table} has rows. Restore into a new database or "
                    "data folder, before any worker has run on it."
                )


def _migrate_to(migrations: backups.Migrations) -> None:
    executor = MigrationExecutor(connection)
    graph, applied = executor.loader.graph, set(backups.applied_migrations())
    if unknown := set(migrations) - set(graph.nodes):
        raise Refused(
            f"The backup has migration {'.'.join(min(unknown))}, which this fleetweb does not "
            "know. Restore it with the version that made it, or a later one."
        )
    if applied - set(migrations):
        raise Refused(
            "The database has been migrated further than the backup. Restore into a new one "
            "without running `migrate` first; the restore does that itself."
        )
    everything = executor.migration_plan(graph.leaf_nodes())
    plan = [step for step in everything if (step[0].app_label, step[0].name) in migrations]
    executor.migrate(migrations, plan)


def _load(lines: Iterator[Any], models: dict[str, type[Model]]) -> int:
    total, left = 0, dict(models)
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            for table in GENERATED:
                cursor.execute(f"DELETE FROM {table}")
            for heading in lines:
                model = left.pop(heading["table"])
                _insert(model, heading["columns"], islice(lines, heading["rows"]))
                if model._base_manager.count() != heading["rows"]:
                    raise Refused(DAMAGED)
                if heading["last"]:
                    sequences.continue_after(model, heading["last"])
                total += heading["rows"]
            if left:
                raise Refused(DAMAGED)
            # Should the restore break off after this commit, no worker may pick these up.
            for owner, waiting in ((Operation, {"state": "pending"}), (Campaign, {"open": True})):
                rows = models[owner._meta.db_table]._base_manager.filter(**waiting)
                rows.update(held_until=NEVER, lease=None)
    except DatabaseError as error:
        raise Refused(f"The database refused a row, so nothing was loaded: {error}") from error
    return total


def _insert(model: type[Model], columns: list[str], rows: Iterator[list[Any]]) -> None:
    """Plain SQL, because saving a model would stamp some fields with the present time."""
    by_name = {field.attname: field for field in model._meta.concrete_fields}
    fields, quote = [by_name[name] for name in columns], connection.ops.quote_name
    names = ", ".join(quote(str(field.column)) for field in fields)
    marks = ", ".join(["%s"] * len(fields))
    statement = f"INSERT INTO {quote(model._meta.db_table)} ({names}) VALUES ({marks})"
    with connection.cursor() as cursor:
        while batch := [list(map(_value, fields, row, strict=False)) for row in islice(rows, 500)]:
            cursor.executemany(statement, batch)


def _value(field: Any, stored: Any) -> Any:
    value = Secret(stored) if isinstance(field, EncryptedText) else field.to_python(stored)
    return field.get_db_prep_save(value, connection)


def _fail_pending() -> list[Operation]:
    operations = list(pending().order_by("id"))
    for operation in operations:
        runner.finish(operation, error=NOT_RESUMED)
    return operations


def _pause_campaigns() -> list[Campaign]:
    """The backup does not know which steps were launched, or cancelled, after it was made."""
    campaigns = list(Campaign.objects.filter(state__in=(*LAUNCHING, State.SCHEDULED)))
    for campaign in campaigns:
        campaign.state = State.PAUSED
        history.record(campaign, "pause", actor=None, reason="Restored from a backup.")
    for campaign in {*campaigns, *Campaign.objects.filter(open=True)}:
        campaign.touch()
    return campaigns
