from argparse import ArgumentParser
from typing import Any

from apps.planning.formats.exporting import FORMATS, export_strategy
from apps.planning.formats.importing import read_strategy
from apps.planning.formats.parsing import MAX_BYTES
from fleetweb.management.base import FleetwebCommand, reading


class Command(FleetwebCommand):
    help = "Convert a strategy file to another format, offline."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="stages JSON, az output, ARM body or ASO YAML; - is stdin")
        parser.add_argument("--to", required=True, choices=FORMATS)
        parser.add_argument("--name", default="", help="what to call it; of several, which to take")
        parser.add_argument(
            "--accept-loss", action="store_true", help="leave out what the format cannot hold"
        )

    def handle(self, *, file: str, to: str, name: str, accept_loss: bool, **options: Any) -> None:
        with reading(file) as stream:  # One byte over the limit is enough to refuse it.
            found = read_strategy(stream.read(MAX_BYTES + 1), name)
        export = export_strategy(name or found.name, found.stages, to, accept_loss=accept_loss)
        for loss in export.losses:
            self.stderr.write(f"Left out {loss}")
        self.say(export.text)
