from typing import Any

from django.core.management.commands import flush
from django.db import connections, transaction

from apps.audit import triggers


class Command(flush.Command):
    """Django's `flush` empties every table, as tests do. Nothing else gets past the triggers."""

    def handle(self, **options: Any) -> None:
        connection = connections[options["database"]]
        with transaction.atomic(connection.alias):
            triggers.unprotect(connection)
            super().handle(**options)
            triggers.protect(connection)
