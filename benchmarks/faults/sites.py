"""An installation made of real processes, the blows that it can take, and its API."""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import redis
import requests

from apps.simulator.wire import Document
from tests.servers import Postgres, Redis, free_port

KILL_EMBEDDED, KILL_WORKERS = "kill -9 of the embedded process", "kill -9 of the workers"
FLUSH_REDIS, RESTART_REDIS = "Redis flushed", "Redis restarted"
RESTART_POSTGRES = "PostgreSQL restarted"

FLEETWEB = [sys.executable, "-c", "from fleetweb.cli import main; main()"]
WORKERS = ["worker-1", "worker-2"]
ROOT = Path(__file__).parents[2]
DOWN_SECONDS = 2


class Stuck(Exception):
    """A step that no fault explains did not succeed in time."""


def wait_for(what: str, check: Callable[[], Any], seconds: float = 240, pause: float = 2) -> Any:
    deadline = time.monotonic() + seconds
    while not (result := check()):
        if time.monotonic() > deadline:
            raise Stuck(f"Waited {seconds} s for {what}.")
        time.sleep(pause)
    return result


class Site:
    def __init__(self, folder: Path, endpoint: str, stack: ExitStack, *, production: bool) -> None:
        self.folder, port = folder, free_port()
        self.url = f"http://127.0.0.1:{port}"
        # Calls wait while a blow falls, so that it is always known whether one was accepted.
        self._calm = Lock()
        self.recovered_at = time.monotonic()
        self._env = {k: v for k, v in os.environ.items() if not k.startswith("FLEETWEB_")} | {
            "PYTHONPATH": str(ROOT),
            "DJANGO_SETTINGS_MODULE": "fleetweb.settings",
            "FLEETWEB_DATA_DIR": str(folder / "data"),
            "FLEETWEB_SECRET_KEY": secrets.token_urlsafe(48),
            "FLEETWEB_AZURE_ENDPOINT": endpoint,
            "DATABASE_URL": "",
            "REDIS_URL": "",
        }
        self._commands = {"web": ["serve", "--port", str(port)]}
        if production:
            self._postgres = stack.enter_context(Postgres.running())
            self._redis = stack.enter_context(Redis.running())
            self._env |= {"DATABASE_URL": self._postgres.url, "REDIS_URL": self._redis.url}
            self._commands = {
                "web": ["web", "--port", str(port), "--processes", "1"],
                "beat": ["beat"],
                **{name: ["worker"] for name in WORKERS},
            }
            self._run("migrate")
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._tokens: dict[str, str] = {}
        stack.callback(self._close)

    def open(self) -> None:
        """Ada is the admin. Bo and Cy approve."""
        self._run("adduser", "ada", "--role", "admin")
        self._start(*self._commands)
        for name in ("bo", "cy"):
            self.call("POST", "users/", name=name, role="approver")

    def call(self, method: str, path: str, by: str = "ada", **body: Any) -> Document:
        """Like a person, try again after a refusal: fleetweb may not have read enough yet."""
        if by not in self._tokens:
            self._tokens[by] = self._run("token", by)
        for _ in range(100):
            with self._calm, requests.Session() as session:
                session.trust_env = False
                response = session.request(
                    method,
                    f"{self.url}/api/v1/{path}",
                    json=body or None,
                    headers={"Authorization": f"Bearer {self._tokens[by]}"},
                    timeout=90,
                )
            if response.status_code not in {409, 429}:
                break
            time.sleep(2)
        if not response.ok:
            raise Stuck(f"{method} {path} answered {response.status_code}: {response.text[:300]}")
        return response.json() if response.content else {}

    def all(self, collection: str, query: str = "") -> list[Document]:
        rows = []
        for number in range(1, 50):
            page = self.call("GET", f"{collection}/?page_size=1000&page={number}&{query}")
            rows += page["results"]
            if not page["next"]:
                break
        return rows

    @contextmanager
    def struck(self, blow: str) -> Iterator[None]:
        """Inside the block, whatever the blow took down is down."""
        victims = {KILL_EMBEDDED: ["web"], KILL_WORKERS: WORKERS}.get(blow)
        with self._calm:
            if victims:
                self._kill(*victims)
                yield
                self._start(*victims)
            elif blow == FLUSH_REDIS:
                redis.Redis.from_url(self._redis.url).flushall()
                yield
            else:
                server = self._redis if blow == RESTART_REDIS else self._postgres
                server.stop()
                yield
                time.sleep(DOWN_SECONDS)
                server.start()
            self.recovered_at = time.monotonic()

    def _run(self, *arguments: str) -> str:
        done = subprocess.run(
            [*FLEETWEB, *arguments],
            env=self._env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        if done.returncode:
            raise Stuck(f"fleetweb {arguments[0]} failed: {done.stderr}")
        return done.stdout.strip()

    def _start(self, *names: str) -> None:
        for name in names:
            with (self.folder / f"{name}.log").open("a") as log:
                self._processes[name] = subprocess.Popen(
                    [*FLEETWEB, *self._commands[name]],
                    env=self._env,
                    cwd=self.folder,
                    stdout=log,
                    stderr=log,
                )
        wait_for("the web server", self._answers, pause=0.5)

    def _answers(self) -> bool:
        with requests.Session() as session:
            session.trust_env = False
            try:
                return session.get(f"{self.url}/healthz", timeout=30).ok
            except requests.RequestException:
                return False

    def _close(self) -> None:
        try:
            if web := self._processes.get("web"):  # Only it can end its own children.
                web.terminate()
                web.wait(timeout=60)
        finally:
            self._kill(*self._processes)

    def _kill(self, *names: str) -> None:
        for name in names:
            self._processes[name].kill()
        for name in names:
            self._processes[name].wait(timeout=60)
