"""Row locks that cannot deadlock. docs/architecture.md gives the order between tables."""

from typing import Any

from django.db import connection, transaction
from django.db.models import Model, QuerySet


def lock_in_order[M: Model](rows: QuerySet[M], *, skip_locked: bool = False) -> QuerySet[M]:
    """Return `rows` as a query that locks them in primary key order when it is evaluated.

    It uses FOR NO KEY UPDATE, because FOR UPDATE would also block foreign key checks on the rows.
    """
    return rows.order_by("pk").select_for_update(no_key=True, of=["self"], skip_locked=skip_locked)


def lock_rows[M: Model](rows: QuerySet[M]) -> None:
    """Lock `rows` in primary key order until the transaction ends."""
    if connection.features.has_select_for_update:
        list(lock_in_order(rows).values_list("pk"))


def update_in_order[M: Model](
    rows: QuerySet[M], *, skip_locked: bool = False, **fields: Any
) -> int:
    """Like `rows.update`, which locks in whatever order the query plan finds the rows."""
    if not connection.features.has_select_for_update:
        return rows.update(**fields)
    with transaction.atomic(savepoint=False):
        # As a subquery, PostgreSQL may run the locking query once for every row of the table.
        locked_pks = list(lock_in_order(rows, skip_locked=skip_locked).values_list("pk", flat=True))
        return rows.model._base_manager.filter(pk__in=locked_pks).update(**fields)


def reschedule[M: Model](rows: QuerySet[M], **fields: Any) -> None:
    """Update scheduling `fields` of `rows` at any point of a transaction, whatever it has locked.

    In a transaction it never waits for a lock: it updates the rows that others have locked after
    the commit. `rows` should exclude those that already have the new values.
    """
    if connection.in_atomic_block and connection.features.has_select_for_update:
        update_in_order(rows, skip_locked=True, **fields)
        transaction.on_commit(lambda: _update_without_holding_locks(rows, fields), robust=True)
    else:
        _update_without_holding_locks(rows, fields)


def _update_without_holding_locks[M: Model](rows: QuerySet[M], fields: dict[str, Any]) -> None:
    """Outside a transaction, update the unlocked rows at once and wait for the others singly."""
    update_in_order(rows, skip_locked=True, **fields)
    if connection.features.has_select_for_update:
        for pk in list(rows.values_list("pk", flat=True)):
            rows.filter(pk=pk).update(**fields)
