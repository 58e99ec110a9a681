"""What must be true before a command starts, so that a mistake is one line and not a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.core.checks.security import base as security
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import DatabaseError, connection
from filelock import FileLock, Timeout
from redis import RedisError

from apps.upkeep import checks
from apps.upkeep.database_faults import classify_error
from apps.upkeep.redis_check import UnsupportedRedisError, check_redis
from fleetweb.environment import text


def require_shared_settings() -> None:
    """Processes that work together need one database, one broker and one key."""
    if missing := [name for name in ("DATABASE_URL", "REDIS_URL") if not text(name)]:
        raise ImproperlyConfigured(
            f"Separate web, worker and beat processes need {' and '.join(missing)}. "
            "`fleetweb serve` runs all three in one process."
        )
    if not text("FLEETWEB_SECRET_KEY"):
        raise ImproperlyConfigured(
            "Set FLEETWEB_SECRET_KEY to the same value for every process. Each would otherwise "
            "generate its own key, and could not open the secrets that another stored. Make one "
            "with `openssl rand -hex 32`, or keep the key in the file `secret` in the data folder "
            "of an existing installation."
        )
    if security.check_secret_key(None):
        raise ImproperlyConfigured(
            "FLEETWEB_SECRET_KEY is too weak: it needs 50 or more random characters. Make one with "
            "`openssl rand -hex 32`. If the weak key has been in use, put it in "
            "FLEETWEB_SECRET_KEY_FALLBACKS and run `fleetweb rekey`."
        )


def require_supported_redis() -> None:
    """A Redis that is only down does not stop the start, because Celery reconnects."""
    try:
        with suppress(RedisError):
            check_redis()
    except UnsupportedRedisError as error:
        raise ImproperlyConfigured(str(error)) from error


def require_database(*, migrated: bool) -> None:
    for check in (checks.database, checks.migrations) if migrated else (checks.database,):
        if not (finding := check()).ok:
            raise ImproperlyConfigured(finding.text)
    connection.close()


@contextmanager
def lock_data_directory() -> Iterator[None]:
    """Allow one `serve` per data directory. The kernel releases the lock if the process dies."""
    if settings.REDIS_URL and not settings.EMBEDDED_DATABASE:
        yield  # It is one of several web processes, and keeps no data in the directory.
        return
    lock = FileLock(settings.DATA_DIR / "serve.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise ImproperlyConfigured(
            f"Another `fleetweb serve` is already running on the data directory "
            f"{settings.DATA_DIR}. Stop it, or set FLEETWEB_DATA_DIR to another directory."
        ) from None
    try:
        yield
    finally:
        lock.release()


def migrate_embedded_database(*, ignore_faults: bool) -> None:
    try:
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            call_command("migrate", verbosity=0, skip_checks=True)
    except DatabaseError as error:
        if not (fault := classify_error(error)):
            raise
        if not ignore_faults:
            raise ImproperlyConfigured(f"{fault.title}: {error} in {settings.DATA_DIR}.") from error
