import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import requests

from tests.processes import eventually, need

ROOT = Path(__file__).parents[2]


def bearer(installation, role="admin"):
    installation.run("adduser", "ada", "--role", role)
    return {
        "Authorization": f"Bearer {installation.run('token', 'ada').stdout.removesuffix(chr(10))}"
    }


def check_demo(installation):
    demo, browser = installation.start("demo"), requests.Session()
    assert "Try the demo" in browser.get(demo.url).text
    form = {"user": "viewer", "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    browser.post(f"{demo.url}/accounts/sample/", form)
    eventually(lambda: "sandbox" in browser.get(f"{demo.url}/fleets/").text)
    assert browser.get(f"{demo.url}/static/css/base.css").ok

    demo.send_signal(signal.SIGINT)
    assert demo.wait(timeout=30) == 0
    assert demo.output() == f"The demo is at {demo.url} (Ctrl-C stops it)\n"


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_the_demo_runs_from_an_empty_folder_once_installed(installation, tmp_path, source):
    uv, git = need("uv", "uv", str(ROOT / ".tools/bin/uv")), need("git", "git")

    def run(*command, cwd=tmp_path):
        subprocess.run(command, cwd=cwd, check=True, capture_output=True)

    copy = tmp_path / "source"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    if source == "wheel":
        run(uv, "build", "--wheel", cwd=copy)
        [target] = (copy / "dist").glob("*.whl")
    else:
        run(git, "init", cwd=copy)
        run(git, "add", ".", cwd=copy)
        run(
            git, "-c", "user.name=Test", "-c", "user.email=t@example.com", "commit", "-mx", cwd=copy
        )
        target = f"git+{copy.as_uri()}"
    run(uv, "venv", "env")
    run(uv, "pip", "install", "--python", "env", target)
    shutil.rmtree(copy)
    installation.command = [tmp_path / "env/bin/fleetweb"]
    installation.env |= {
        "DATABASE_URL": "postgres://127.0.0.1:9/x",
        "REDIS_URL": "redis://127.0.0.1:9",
    }

    check_demo(installation)
    assert installation.azure.requests == []
    assert not (tmp_path / "data").exists()


def test_sync_beside_a_read_only_server(installation):
    azure = installation.azure
    azure.add_member(azure.add_fleet(), "web")
    headers = bearer(installation)
    server = installation.start("serve", "--read-only")
    azure.add_cluster("newcomer")

    assert "1 fleet, 1 member, 2 clusters" in installation.run("sync").stdout
    [fleet] = requests.get(f"{server.url}/api/v1/fleets/", headers=headers).json()["results"]
    run = {"fleet": fleet["id"], "name": "a", "upgrade_type": "NodeImageOnly"}
    assert requests.post(f"{server.url}/api/v1/runs/", json=run, headers=headers).status_code == 409
    assert "/setup/" in server.output()

    azure.deny()
    failed = installation.run("sync", check=False)
    assert failed.returncode == 1
    assert "Grant it Reader" in failed.stderr


def test_sync_ends_only_when_the_throttle_has_let_every_window_through(installation):
    for number in range(60):
        installation.azure.add_cluster(f"web-{number}")
    installation.run("sync")

    asked = {each.path for each in installation.azure.requests if "maintenance" in each.path}
    assert len(asked) == 60


def test_the_simulator_alone(installation):
    simulator = installation.start("simulator", "--clusters", "50")

    assert requests.get(f"{simulator.url}/subscriptions?api-version=2022-12-01").json()["value"]
    simulator.terminate()
    assert simulator.wait(timeout=30) == 0


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        (["token", "nobody"], {}, "no user named nobody"),
        (["sync"], {"FLEETWEB_AZURE_ENDPOINT": "http://azure.invalid"}, "must use https"),
        (["sync"], {"FLEETWEB_SUBSCRIPTIONS": "Production"}, "subscription IDs"),
    ],
)
def test_a_mistake_gets_one_clear_line(installation, arguments, env, cause):
    result = installation.run(*arguments, check=False, **env)

    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr
    assert "Traceback" not in result.stderr
