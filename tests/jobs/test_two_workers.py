"""Two worker processes on PostgreSQL and Redis sync, launch, release gates, skip and stop at once.

The `postgres` fixture fails the test if the server logs a deadlock.
"""

import secrets
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from threading import Event, Lock

import pytest
import requests

from apps.simulator.app import Simulator
from apps.simulator.server import serve
from tests.estates import GATE, TARGET
from tests.processes import Installation, eventually

FLEET_COUNT = 4
WORKERS = ("worker-1", "worker-2")
TIMEOUT_SECONDS = 120
STAGES = [{"name": "prod", "groups": [{"name": "prod"}], "beforeGates": [GATE]}]
ADD_USERS = """
from apps.accounts.services import add_user, issue_token
for name, role in (("ada", "admin"), ("bo", "approver"), ("cy", "approver")):
    print(issue_token(user=add_user(name=name, role=role)))
"""


def get_worker(user_agent):
    return user_agent.split()[-1]


class OverlapCounter(Simulator):
    """Counts the requests that arrive while the other worker has one in progress."""

    def __init__(self):
        super().__init__(lambda: datetime.now(UTC), latency=timedelta(milliseconds=100))
        self.in_progress, self.overlaps, self.counter_lock = Counter(), Counter(), Lock()

    def __call__(self, environ, start_response):
        worker = get_worker(environ["HTTP_USER_AGENT"])
        with self.counter_lock:
            self.overlaps[worker] += self.in_progress.total() > self.in_progress[worker]
            self.in_progress[worker] += 1
        try:
            return super().__call__(environ, start_response)
        finally:
            with self.counter_lock:
                self.in_progress[worker] -= 1


@pytest.fixture
def production(postgres, redis_server, tmp_path):
    azure = OverlapCounter()
    with serve(azure) as endpoint:
        installation = Installation(tmp_path, azure, endpoint)
        installation.env |= {
            "DATABASE_URL": postgres.url,
            "REDIS_URL": redis_server.url,
            "FLEETWEB_SECRET_KEY": secrets.token_urlsafe(48),
        }
        installation.run("migrate")
        yield installation
        installation.stop()


def start_background_process(installation, command, name):
    # The Azure SDK appends this variable to its User-Agent header.
    env = installation.env | {"AZURE_HTTP_USER_AGENT": name}
    log_path = installation.folder / f"{name}.log"
    with log_path.open("w") as log:
        process = subprocess.Popen(
            [*installation.command, command], env=env, cwd=log_path.parent, stdout=log, stderr=log
        )
    installation.processes.append(process)


def test_overlapping_workers_apply_each_write_once_without_deadlock(production):
    azure = production.azure
    for index in range(FLEET_COUNT):
        fleet = azure.add_fleet(f"fleet-{index}")
        for name in ("a", "b", "c"):
            azure.add_member(fleet, f"{name}-{index}", "prod", duration=timedelta(hours=1))
        azure.add_strategy(fleet, "gated", STAGES)
    for name in WORKERS:
        start_background_process(production, "worker", name)
    start_background_process(production, "beat", "beat")
    admin, *voters = production.run("shell", "-v0", "-c", ADD_USERS).stdout.split()
    server = production.start("serve")

    def call(method, path, token=admin, **body):
        response = requests.request(
            method,
            f"{server.url}/api/v1/{path}",
            json=body or None,
            headers={"Authorization": f"Bearer {token}"},
        )
        assert response.ok, response.text
        return response.json() if response.content else None

    def wait_for_rows(path, row_count=1):
        def list_rows():
            time.sleep(0.5)
            rows = call("GET", path)["results"]
            return rows if len(rows) >= row_count else None

        return eventually(list_rows, TIMEOUT_SECONDS)

    def sync_repeatedly():
        while not finished.wait(3):
            call("POST", "sync/")

    def run_rollout(strategy):
        fleet = call("GET", f"fleets/{strategy['fleet']}/")
        run = call(
            "POST",
            "runs/",
            fleet=fleet["id"],
            strategy=strategy["id"],
            name="spring",
            upgrade_type="Full",
            kubernetes_version=TARGET,
            start=True,
        )
        [gate] = wait_for_rows(f"gates/?run={run['id']}")
        target = {"type": "Member", "name": fleet["name"].replace("fleet", "c")}
        call("POST", f"runs/{run['id']}/skip/", targets=[target])
        wait_for_write(fleet, "/skip")
        vote_path = f"gates/{gate['id']}/approve/"
        list(pool.map(lambda token: call("POST", vote_path, token, comment="Go"), voters))
        wait_for_write(fleet, gate["resource_id"])
        call("POST", f"runs/{run['id']}/stop/")
        wait_for_write(fleet, "/stop")

    def wait_for_write(fleet, suffix):
        """Waits until fleetweb has stored the result, while the other fleets' work continues."""
        prefix = f"{fleet['resource_id']}/".lower()

        def is_done():
            paths = [request.path.lower() for request in azure.requests if request.applied]
            if not any(path.startswith(prefix) and path.endswith(suffix.lower()) for path in paths):
                return False
            time.sleep(0.5)
            pending = call("GET", "operations/?state=pending")["results"]
            return not any(row["resource_id"].lower().startswith(prefix) for row in pending)

        eventually(is_done, TIMEOUT_SECONDS)

    strategies = wait_for_rows("strategies/", FLEET_COUNT)
    call("POST", "policies/", name="Two", approvals=2)
    finished = Event()
    with ThreadPoolExecutor(3 * FLEET_COUNT + 1) as pool:
        syncing = pool.submit(sync_repeatedly)
        try:
            list(pool.map(run_rollout, strategies))
        finally:
            finished.set()
        syncing.result()

    operations = call("GET", "operations/")["results"]
    assert Counter(row["state"] for row in operations) == {"done": 4 * FLEET_COUNT}
    writes = [request for request in azure.requests if request.applied]
    # Create, start, skip, approve and stop.
    assert len(writes) == len({request.path for request in writes}) == 5 * FLEET_COUNT
    assert {get_worker(request.headers["User-Agent"]) for request in writes} == set(WORKERS)
    assert all(azure.overlaps[name] > 0 for name in WORKERS)
    for log_path in production.folder.glob("*.log"):
        assert "Traceback" not in log_path.read_text()
