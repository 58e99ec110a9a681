"""The last ID that a table gave out. History names rows by ID, so none may be given out again."""

from django.db import connection
from django.db.models import AutoField, Model

SEQUENCE = "pg_get_serial_sequence(%s, %s)"


def last(model: type[Model]) -> int | None:
    if not isinstance(model._meta.pk, AutoField):
        return None
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
        else:
            query = f"SELECT pg_sequence_last_value({SEQUENCE}::regclass)"
            cursor.execute(query, [table, model._meta.pk.column])
        return cursor.fetchone()[0] or None


def continue_after(model: type[Model], number: int) -> None:
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, number])
        else:
            cursor.execute(f"SELECT setval({SEQUENCE}, %s)", [table, model._meta.pk.column, number])
