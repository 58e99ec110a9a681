import os
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from django.core.management import CommandError

from apps.planning.wording import count
from apps.upkeep import backups
from fleetweb.management.base import FleetwebCommand


class Command(FleetwebCommand):
    help = "Write every row to a file that `restore` loads into either kind of database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="a new file; - is standard output")

    def handle(self, *, file: str, **options: Any) -> None:
        try:
            rows = backups.write(sys.stdout.buffer) if file == "-" else _save(Path(file))
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror}.") from None
        self.stderr.write(
            f"Saved {count(rows, 'row')}. The secret key is not in the file: keep it too.", str
        )


def _save(path: Path) -> int:
    """The name appears only once the file is whole, and only its owner can read it."""
    if path.exists():
        raise CommandError(f"{path} exists. Give a new name.")
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
        try:
            rows = backups.write(draft)
            draft.flush()
            os.fsync(draft.fileno())
            os.replace(draft.name, path)
        finally:
            Path(draft.name).unlink(missing_ok=True)
    return rows
