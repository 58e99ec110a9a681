"""Recognizing a database that is down, full or read-only, from an error or with a write probe."""

import errno
import sqlite3
import tempfile
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.core.cache import cache
from django.db import connection

# Monitoring and every open page ask for the probe's result.
PROBE_CACHE_SECONDS = 10
RETRY_AFTER_SECONDS = 5
SQLITE_PROBE_BYTES = 1_000_000


@dataclass(frozen=True, slots=True)
class DatabaseFault:
    """Shown before sign-in too, so it names no host, user or path."""

    code: str
    title: str
    advice: str

    @property
    def message(self) -> str:
        return f"{self.title}. {self.advice}"


DOWN = DatabaseFault(
    "down",
    "The database is unavailable",
    "fleetweb reconnects automatically, and `fleetweb doctor` shows the cause. If you were making "
    "a change, check under Activity afterwards whether it was saved.",
)
_WRITES_FAIL = "fleetweb cannot save changes or send them to Azure, not even a stop."
DISK_FULL = DatabaseFault(
    "disk_full",
    "The database's disk is full",
    f"{_WRITES_FAIL} Free some space or enlarge the disk, and it resumes automatically.",
)
READ_ONLY = DatabaseFault(
    "read_only",
    "The database is read-only",
    f"{_WRITES_FAIL} Check whether its disk is nearly full or mounted read-only, or whether "
    "DATABASE_URL names a standby.",
)
FAULTS_BY_CODE = {fault.code: fault for fault in (DOWN, DISK_FULL, READ_ONLY)}
# Connection exceptions, too many connections, and server shutdown or startup.
DOWN_SQLSTATES = ("08", "53300", "57P01", "57P02", "57P03")


def classify_error(error: BaseException | None) -> DatabaseFault | None:
    """Return the fault behind `error`, or None for any other error, such as a deadlock."""
    driver = connection.Database  # type: ignore[attr-defined]
    while error is not None and not isinstance(error, driver.Error):
        error = error.__cause__
    if error is None:
        return None
    if isinstance(error, sqlite3.Error):
        return _classify_sqlite_error(error)
    match getattr(error, "sqlstate", None):
        case "53100":
            return DISK_FULL
        case "25006":
            return READ_ONLY
        case str(sqlstate):
            return DOWN if sqlstate.startswith(DOWN_SQLSTATES) else None
    return DOWN if isinstance(error, driver.OperationalError) else None


def get_write_fault() -> DatabaseFault | None:
    """Return the cached result of `probe_writes`."""
    if (code := cache.get("write_fault")) is None:
        code = fault.code if (fault := probe_writes()) else ""
        cache.set("write_fault", code, PROBE_CACHE_SECONDS)
    return FAULTS_BY_CODE.get(code)


def probe_writes() -> DatabaseFault | None:
    """Allocate and release some storage. Raises DatabaseError if the database is down.

    An update of an existing row would prove nothing: it can succeed on a full disk.
    """
    if connection.vendor == "sqlite":
        return _probe_data_directory()
    connection.ensure_connection()
    return _probe_postgres(connection.connection)


def _classify_sqlite_error(error: sqlite3.Error) -> DatabaseFault | None:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:  # The primary result code.
        case sqlite3.SQLITE_FULL:
            return DISK_FULL
        case sqlite3.SQLITE_READONLY:
            return READ_ONLY
        case sqlite3.SQLITE_IOERR | sqlite3.SQLITE_CANTOPEN:  # ENOSPC also causes these.
            return _probe_data_directory() or DOWN
    return None


def _probe_data_directory() -> DatabaseFault | None:
    """Write a temporary file, which unlike a query never waits for SQLite's write lock."""
    try:
        with tempfile.TemporaryFile(dir=settings.DATA_DIR) as file:
            file.write(bytes(SQLITE_PROBE_BYTES))
    except OSError as error:
        if error.errno in {errno.ENOSPC, errno.EDQUOT}:
            return DISK_FULL
        return READ_ONLY if error.errno in {errno.EROFS, errno.EACCES} else DOWN
    return None


def _probe_postgres(driver_connection: Any) -> DatabaseFault | None:
    """Fill one page of a temporary table, and roll back."""
    try:
        with driver_connection.transaction(force_rollback=True):
            driver_connection.execute("CREATE TEMPORARY TABLE write_probe AS SELECT 1")
    except connection.Database.Error as error:  # type: ignore[attr-defined]
        # A missing TEMPORARY privilege is no fault. PostgreSQL checks for read-only mode first.
        return classify_error(error)
    return None
