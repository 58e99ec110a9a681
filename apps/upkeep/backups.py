"""A copy of every row that either database can load, which makes it the move between them too.

The file is gzipped JSON lines: a header, then for each table a heading and its rows. The header
names the migrations that the rows fit, so a later version loads them there and migrates on.
"""

import gzip
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model
from django.utils import timezone

from apps.outbound.secrets import Secret
from apps.upkeep import keys, sequences

FORMAT = "fleetweb backup 1"

Migrations = list[tuple[str, str]]


def write(file: IO[bytes]) -> int:
    """Returns the number of rows. It is safe beside a running fleetweb."""
    total = 0
    with gzip.open(file, "wt", encoding="utf-8", compresslevel=6) as lines, _snapshot():

        def put(value: object) -> None:
            lines.write(json.dumps(value, default=_as_text) + "\n")

        applied = applied_migrations()
        secrets = (getattr(row, name) for row, names in keys.holders() for name in names)
        # Lets a restore see at once whether its key is the right one.
        sample = next((each for each in secrets if each and keys.opens(each)), Secret())
        put({"format": FORMAT, "made_at": timezone.now(), "migrations": applied, "sample": sample})
        for table, model in tables_at(applied).items():
            columns = [field.attname for field in model._meta.concrete_fields]
            rows = model._base_manager.order_by("pk").values_list(*columns)
            size = rows.count()
            put({"table": table, "columns": columns, "rows": size, "last": sequences.last(model)})
            for row in rows.iterator():
                put(row)
            total += size
    return total


def applied_migrations() -> Migrations:
    loader = MigrationLoader(connection)
    return sorted(set(loader.applied_migrations) & set(loader.graph.nodes))


def tables_at(migrations: Migrations) -> dict[str, type[Model]]:
    """The models as these migrations left them, by table."""
    state = MigrationLoader(connection).project_state(migrations)
    models = state.apps.get_models(include_auto_created=True)
    return {each._meta.db_table: each for each in models if not each._meta.proxy}


@contextmanager
def _snapshot() -> Iterator[None]:
    """Not `atomic`, which on the embedded database would keep every writer waiting."""
    with connection.cursor() as cursor:
        isolation = "" if connection.vendor == "sqlite" else "ISOLATION LEVEL REPEATABLE READ"
        cursor.execute(f"BEGIN {isolation}")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _as_text(value: Any) -> str:
    """Django's own encoder would cut times to the millisecond."""
    return value.token if isinstance(value, Secret) else str(value)
