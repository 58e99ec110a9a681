"""The check of PostgreSQL's log, on which CI and the benchmarks rely."""

import subprocess
import sys

from tests.servers import Postgres

# Catches the error, as a worker that retries does.
CAUSE_DEADLOCK = """
import os, threading, psycopg

def lock_both(first, second):
    with psycopg.connect(os.environ["FLEETWEB_TEST_DATABASE_URL"]) as connection:
        connection.execute("SELECT pg_advisory_xact_lock(%s)", [first])
        barrier.wait()
        try:
            connection.execute("SELECT pg_advisory_xact_lock(%s)", [second])
        except psycopg.errors.DeadlockDetected:
            connection.rollback()

barrier = threading.Barrier(2)
for order in ((1, 2), (2, 1)):
    threading.Thread(target=lock_both, args=order).start()
"""


def run_with_postgres(script):
    command = [sys.executable, "-m", "tests.servers", sys.executable, "-c", script]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_command_fails_only_if_postgres_logged_a_deadlock():
    Postgres.find_programs()  # Skips the test where PostgreSQL is not installed.

    assert run_with_postgres("pass").returncode == 0

    result = run_with_postgres(CAUSE_DEADLOCK)
    assert result.returncode == 1
    assert "PostgreSQL logged 1 deadlock(s)" in result.stderr
    assert "pg_advisory_xact_lock" in result.stderr
