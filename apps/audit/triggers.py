"""The database itself refuses to change or remove an entry.

SQLite drops a table's triggers when a migration rebuilds it, so such a migration must `protect`
the log again.
"""

from django.db.backends.base.base import BaseDatabaseWrapper

REFUSAL = "The audit log is append-only."
SQLITE_EVENTS = {
    "audit_no_update": "UPDATE ON audit_entry",
    "audit_no_delete": "DELETE ON audit_entry",
    # REPLACE removes a row without firing the trigger above.
    "audit_no_replace": "INSERT ON audit_entry WHEN NEW.id IN (SELECT id FROM audit_entry)",
}
PROTECT = {
    "sqlite": [
        f"CREATE TRIGGER {name} BEFORE {event} BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
        for name, event in SQLITE_EVENTS.items()
    ],
    "postgresql": [
        "CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{REFUSAL}'; END $$",
        "CREATE TRIGGER audit_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_entry "
        "FOR EACH STATEMENT EXECUTE FUNCTION audit_refuse()",
    ],
}
UNPROTECT = {
    "sqlite": [f"DROP TRIGGER IF EXISTS {name}" for name in SQLITE_EVENTS],
    "postgresql": ["DROP FUNCTION IF EXISTS audit_refuse() CASCADE"],
}


def protect(connection: BaseDatabaseWrapper) -> None:
    _execute(connection, PROTECT)


def unprotect(connection: BaseDatabaseWrapper) -> None:
    _execute(connection, UNPROTECT)


def _execute(connection: BaseDatabaseWrapper, by_vendor: dict[str, list[str]]) -> None:
    with connection.cursor() as cursor:
        for statement in by_vendor[connection.vendor]:
            cursor.execute(statement)
