"""Real PostgreSQL and Redis servers on loopback, started and stopped by the tests.

`python -m tests.servers COMMAND...` runs a command with the test database on PostgreSQL.
A deadlock in the log of any of these PostgreSQL servers fails the test or command that started it.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from glob import glob
from pathlib import Path

import psycopg
import pytest
import redis

from tests.processes import eventually, need

DEADLOCK_MESSAGE = "deadlock detected"


class DeadlockError(AssertionError):
    """A retry may hide a deadlock from the application, but not from the server's log."""


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


class Server:
    # PostgreSQL refuses to run as root.
    user = None
    interrupt = signal.SIGINT

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, stdout=log, stderr=log, user=self.user
            )
        eventually(self.answers)

    def stop(self):
        self.process.send_signal(self.interrupt)
        self.process.wait(timeout=60)

    def check_log(self):
        """Raise if the stopped server has logged something that must fail the run."""

    @classmethod
    @contextmanager
    def running(cls):
        with tempfile.TemporaryDirectory(prefix="fleetweb-server-") as folder:
            server = cls(Path(folder))
            server.start()
            try:
                yield server
            finally:
                server.stop()
                server.check_log()


class Postgres(Server):
    user = "nobody" if os.geteuid() == 0 else None

    def __init__(self, folder):
        super().__init__(folder)
        programs = self.find_programs()
        if self.user:
            shutil.chown(folder, self.user)
        create = [programs / "initdb", "data", "-U", "fleetweb", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run(create, cwd=folder, user=self.user, check=True, capture_output=True)
        self.url = f"postgres://fleetweb@127.0.0.1:{self.port}/postgres"
        self.command = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-k", ""]
        # `check_log` needs English messages. Several test processes each have a connection pool.
        self.command += ["-p", str(self.port), "-c", "lc_messages=C", "-c", "max_connections=200"]

    @staticmethod
    def find_programs():
        packaged = sorted(glob("/usr/lib/postgresql/*/bin/initdb"), reverse=True)
        return Path(need("PostgreSQL", "initdb", *packaged)).resolve().parent

    def check_log(self):
        log = (self.folder / "log").read_text(errors="replace")
        if (index := log.find(DEADLOCK_MESSAGE)) >= 0:
            raise DeadlockError(
                f"PostgreSQL logged {log.count(DEADLOCK_MESSAGE)} deadlock(s). The first:\n"
                f"{log[index : index + 4000]}"
            )

    def answers(self):
        try:
            psycopg.connect(self.url, connect_timeout=2).close()
        except psycopg.OperationalError:
            return False
        return True


class Redis(Server):
    def __init__(self, folder):
        super().__init__(folder)
        program = need("Redis", "redis-server", "valkey-server")
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.command = [program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def answers(self):
        try:
            return redis.Redis.from_url(self.url).ping()
        except redis.ConnectionError:
            return False


@pytest.fixture
def postgres():
    with Postgres.running() as server:
        yield server


@pytest.fixture
def redis_server():
    with Redis.running() as server:
        yield server


if __name__ == "__main__":
    with Postgres.running() as database:
        status = subprocess.call(
            sys.argv[1:], env=os.environ | {"FLEETWEB_TEST_DATABASE_URL": database.url}
        )
    sys.exit(status)
