import sys
from argparse import ArgumentTypeError
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError

from apps.audit import log
from apps.planning.errors import Invalid, Refused
from apps.upkeep.database_faults import classify_error


def positive(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError("give a number of 1 or more")
    return int(text)


@contextmanager
def reading(file: str) -> Iterator[IO[bytes]]:
    try:
        with sys.stdin.buffer if file == "-" else open(file, "rb") as stream:
            yield stream
    except OSError as error:
        raise CommandError(f"Cannot read {file}: {error.strerror}.") from None


class FleetwebCommand(BaseCommand):
    requires_system_checks = []

    def execute(self, *args: Any, **options: Any) -> Any:
        token = log.via.set("command")
        try:
            return super().execute(*args, **options)
        except (Invalid, Refused) as error:
            raise CommandError(str(error)) from error
        except DatabaseError as error:
            if not (fault := classify_error(error)):
                raise
            cause = str(error).partition("\n")[0]
            raise CommandError(f"{fault.title}: {cause}") from error
        finally:
            log.via.reset(token)

    def say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()
