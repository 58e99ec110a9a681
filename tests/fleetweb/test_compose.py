"""The compose file is valid, and its own commands work as processes. No container is started."""

import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
import requests
import yaml

from apps.simulator.app import Simulator
from apps.simulator.server import serve
from tests.processes import Installation, eventually, need
from tests.servers import Postgres, Redis, free_port

ROOT = Path(__file__).parents[2]
SECRETS = {"FLEETWEB_SECRET_KEY": "0123456789abcdef" * 4, "POSTGRES_PASSWORD": "p"}
SECRETS["REDIS_PASSWORD"] = "r"
METRICS = {"Authorization": "Bearer a-token-for-prometheus"}
POOL = 3


def compose_config(folder, **variables):
    shutil.copy(ROOT / "docker-compose.yml", folder)
    lines = [f"{name}={value}" for name, value in variables.items()]
    (folder / ".env").write_text("\n".join([(ROOT / ".env.example").read_text(), *lines]))
    command = [need("Compose", "docker-compose"), "--profile", "simulator", "config"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_compose_accepts_the_file_once_it_has_secrets(tmp_path):
    refused = compose_config(tmp_path, **SECRETS | {"FLEETWEB_SECRET_KEY": ""})
    assert refused.returncode != 0
    assert "share one key" in refused.stderr

    services = yaml.safe_load(compose_config(tmp_path, **SECRETS).stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["web"]
    assert services["simulator"]["network_mode"] == "service:worker"
    for name in ("web", "worker", "beat"):
        waits_for = services[name]["depends_on"]["migrate"]["condition"]
        assert waits_for == "service_completed_successfully"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("stack"), free_port()
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    azure = Simulator(lambda: datetime.now(UTC))
    azure.add_member(azure.add_fleet("shop"), "web")
    with Postgres.running() as postgres, Redis.running() as redis, serve(azure) as endpoint:
        installed = Installation(folder, azure, endpoint)
        installed.env |= {
            **SECRETS,
            "DATABASE_URL": postgres.url,
            "REDIS_URL": redis.url,
            "FLEETWEB_DATABASE_CONNECTIONS": str(POOL),
            "FLEETWEB_LOG_FORMAT": "json",
            "FLEETWEB_LOG_LEVEL": "info",
            "FLEETWEB_METRICS_TOKEN": METRICS["Authorization"].split()[1],
        }
        installed.run(*services["migrate"]["command"][1:])
        web = ["--host", "127.0.0.1", "--port", str(port), "--processes", "1"]
        try:
            for name, more in {"web": web, "worker": [], "beat": []}.items():
                command = [*installed.command, *services[name]["command"][1:], *more]
                env = installed.env | {"FLEETWEB_DATA_DIR": str(folder / name)}
                with (folder / f"{name}.log").open("w") as log:
                    process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
                installed.processes.append(process)
            installed.run("adduser", "ada", "--role", "admin")
            api = requests.Session()
            api.headers["Authorization"] = f"Bearer {installed.run('token', 'ada').stdout.strip()}"
            stack = SimpleNamespace(
                **vars(installed), run=installed.run, services=services, port=port, api=api
            )
            stack.postgres, stack.redis, stack.url = postgres, redis, f"http://127.0.0.1:{port}"
            eventually(lambda: is_healthy(stack, "web") and get(stack, "members/")["count"], 60)
            yield stack
        finally:
            installed.stop()


def is_healthy(stack, name):
    kind, *command = stack.services[name]["healthcheck"]["test"]
    if kind == "CMD-SHELL":
        command = ["sh", "-c", command[0].replace("$$", "$")]
    else:
        command = [sys.executable, *(part.replace("8000", str(stack.port)) for part in command[1:])]
    env = stack.env | {"FLEETWEB_DATA_DIR": str(stack.folder / name)}
    return subprocess.run(command, env=env, capture_output=True).returncode == 0


def get(stack, path):
    response = stack.api.get(f"{stack.url}/api/v1/{path}", timeout=20)
    assert response.status_code == 200, response.text
    return response.json()


def create_run(stack, name):
    run = {"fleet": get(stack, "fleets/")["results"][0]["id"], "upgrade_type": "NodeImageOnly"}
    response = stack.api.post(f"{stack.url}/api/v1/runs/", json={"name": name, **run}, timeout=20)
    assert response.status_code == 202, response.text
    return response


def creations(stack, name):
    return [each for each in stack.azure.requests if each.applied and each.path.endswith(name)]


def logged(stack, name):
    lines = (stack.folder / f"{name}.log").read_text().splitlines()
    return [json.loads(line) for line in lines if line.startswith("{")]


def test_a_write_goes_from_the_web_through_a_worker_and_can_be_traced(stack):
    request_id = create_run(stack, "first").headers["X-Request-ID"]
    [operation] = eventually(lambda: get(stack, "operations/?state=done")["results"])

    assert len(creations(stack, "first")) == 1
    [line] = [each for each in logged(stack, "web") if each.get("request_id") == request_id]
    assert "answered 202" in line["message"]
    [line] = [each for each in logged(stack, "worker") if each["message"].startswith("PUT")]
    assert line["operation_id"] == operation["id"]
    metrics = requests.get(f"{stack.url}/metrics", headers=METRICS).text
    assert 'fleetweb_azure_calls_total{kind="write",outcome="ok"} 1.0' in metrics


def test_the_health_checks_and_the_doctor_agree(stack):
    eventually(lambda: is_healthy(stack, "worker") and is_healthy(stack, "beat"))

    report = stack.run("doctor").stdout
    assert "Both queues are being worked" in report
    assert "Fleet shop: Can run upgrades" in report


def test_granian_refuses_large_and_unsized_bodies(stack):
    url = f"{stack.url}/api/v1/sync/"

    assert stack.api.post(url, data=b" " * 20_000_000).status_code == 413
    assert stack.api.post(url, data=iter([b"{}"])).status_code == 411


def test_connections_are_bounded_and_come_back_after_a_restart(stack):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: get(stack, "clusters/"), range(40)))
    with psycopg.connect(stack.postgres.url) as database:
        query = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'"
        assert database.execute(query).fetchone()[0] <= 3 * POOL + 1

    stack.postgres.stop()
    assert requests.get(f"{stack.url}/healthz").status_code == 200
    stack.postgres.start()

    create_run(stack, "second")
    assert len(eventually(lambda: creations(stack, "second"), 70)) == 1


def test_a_redis_that_hangs_and_then_dies_fails_no_request_and_loses_no_write(stack):
    stack.redis.process.send_signal(signal.SIGSTOP)
    try:
        create_run(stack, "third")
    finally:
        stack.redis.process.kill()
        stack.redis.process.wait()
    create_run(stack, "fourth")
    assert requests.get(f"{stack.url}/accounts/login/").status_code == 200
    assert requests.get(f"{stack.url}/readyz").status_code == 200
    assert requests.get(f"{stack.url}/metrics", headers=METRICS).status_code == 200

    stack.redis.start()
    with psycopg.connect(stack.postgres.url) as database:  # Spares us the wait for the leases.
        database.execute("UPDATE operations_operation SET held_until = now() WHERE sends = 0")
    eventually(lambda: creations(stack, "third") and creations(stack, "fourth"), 70)
    assert len(creations(stack, "third") + creations(stack, "fourth")) == 2
