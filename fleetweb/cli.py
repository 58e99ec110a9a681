"""The `fleetweb` command: Django's command line, ready to use without any setup."""

import os
import sys
import tempfile
from contextlib import ExitStack

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, load_command_class

from fleetweb.signals import INTERRUPTED_EXIT_CODE, exit_on_next_interrupt

PRODUCTION = ("web", "worker", "beat")
COMMANDS = (
    *("demo", "serve", "sync", "simulator", "adduser", "token", "convert"),
    *PRODUCTION,
    *("doctor", "backup", "restore", "rekey"),
)
# These touch no stored data, so they leave the user's settings and data folder alone.
SELF_CONTAINED = {"demo", "simulator", "convert"}
NOT_MIGRATING = {
    *("simulator", "convert", "restore"),
    *("migrate", "makemigrations", "showmigrations", "check"),
}


def main() -> None:
    try:
        _run_command()
    except KeyboardInterrupt:
        exit_on_next_interrupt()
        sys.exit(INTERRUPTED_EXIT_CODE)


def _run_command() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "--help"
    asks_for_help = bool({"-h", "--help"} & {command, *sys.argv})
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "fleetweb.settings")
    with ExitStack() as stack:
        if command in SELF_CONTAINED or asks_for_help:
            _isolate(stack.enter_context(tempfile.TemporaryDirectory(prefix="fleetweb-")))
        try:
            django.setup()
            if not asks_for_help:
                _prepare(command, stack)
        except ImproperlyConfigured as problem:
            sys.exit(f"fleetweb: {problem}")
        if command in {"-h", "--help"}:
            return _print_commands()
        return execute_from_command_line(["fleetweb", *sys.argv[1:]])


def _prepare(command: str, stack: ExitStack) -> None:
    from fleetweb import startup  # It imports models, so Django must be set up first.

    if command in PRODUCTION:
        startup.require_shared_settings()
    if command in {"worker", "beat"}:
        startup.require_supported_redis()
    if command == "serve":  # Before any migration, which the running server may not support.
        stack.enter_context(startup.lock_data_directory())
    if settings.EMBEDDED_DATABASE:
        if command not in NOT_MIGRATING:
            startup.migrate_embedded_database(ignore_faults=command == "doctor")
    elif command in {*COMMANDS, "migrate"} - {"doctor"}:  # The doctor reports it with the rest.
        startup.require_database(migrated=command not in NOT_MIGRATING)


def _isolate(data_dir: str) -> None:
    for name in list(os.environ):
        if name.startswith("FLEETWEB_") or name in {"DATABASE_URL", "REDIS_URL"}:
            del os.environ[name]
    os.environ["FLEETWEB_DATA_DIR"] = data_dir


def _print_commands() -> None:
    print("usage: fleetweb COMMAND [--help]\n")
    for name in COMMANDS:
        print(f"  {name:<10} {load_command_class('fleetweb', name).help}")
    print("\n`fleetweb help` also lists Django's commands, such as changepassword.")
