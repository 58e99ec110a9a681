import signal
import subprocess
import time
from contextlib import suppress

import pytest
import requests

from tests.processes import eventually
from tests.servers import free_port


def send_signals_until_exit(process, signal_number):
    """Repeat the signal, so that one arrives in every phase of the shutdown."""
    deadline = time.monotonic() + 90
    while process.poll() is None and time.monotonic() < deadline:
        process.send_signal(signal_number)
        time.sleep(0.02)
    return process.returncode


def test_second_serve_on_one_data_directory_is_refused(installation):
    first = installation.start("serve", says=r"http://\S+/setup/\S+")

    second = installation.run("serve", "--port", "0", check=False)
    [line] = second.stderr.splitlines()
    assert second.returncode == 1
    assert "Another `fleetweb serve` is already running" in line
    assert installation.env["FLEETWEB_DATA_DIR"] in line
    assert requests.get(first.url).status_code == 200  # Its setup link is still valid.

    first.kill()
    first.wait()
    assert requests.get(f"{installation.start('serve').url}/healthz").status_code == 200


@pytest.mark.parametrize("command", ["serve", "demo", "simulator"])
def test_repeated_sigterm_shuts_down_cleanly(installation, command):
    process = installation.start(command)

    assert send_signals_until_exit(process, signal.SIGTERM) == 0
    assert "Traceback" not in process.output()


def test_repeated_sigint_exits_without_traceback(installation):
    process = installation.start("serve")

    assert send_signals_until_exit(process, signal.SIGINT) in {0, 130, -signal.SIGINT}
    assert "Traceback" not in process.output()


def test_sigint_ends_sync_without_traceback(installation):
    for index in range(100):  # Throttling makes the sync last about a minute.
        installation.azure.add_cluster(f"web-{index}")
    process, log = start_command(installation, "sync")
    eventually(lambda: "to go" in log.read_text(), 90)

    assert send_signals_until_exit(process, signal.SIGINT) in {130, -signal.SIGINT}
    assert "Traceback" not in log.read_text()


def start_command(installation, *arguments):
    log = installation.folder / f"{arguments[0]}.log"
    with log.open("w") as output:
        command = [*installation.command, *arguments]
        # A shell's background job ignores SIGINT, and a child inherits that but no handler.
        previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        process = subprocess.Popen(command, env=installation.env, stdout=output, stderr=output)
        signal.signal(signal.SIGINT, previous_handler)
    installation.processes.append(process)
    return process, log


def test_repeated_sigterm_stops_production_processes(installation, postgres, redis_server):
    installation.env |= {
        "DATABASE_URL": postgres.url,
        "REDIS_URL": redis_server.url,
        "FLEETWEB_SECRET_KEY": "0123456789abcdef" * 4,
    }
    installation.run("migrate")
    port = free_port()
    commands = [("web", "--port", str(port), "--processes", "1"), ("worker",), ("beat",)]
    started = [start_command(installation, *command) for command in commands]

    def are_workers_up():
        with suppress(requests.ConnectionError):
            return requests.get(f"http://127.0.0.1:{port}/readyz").json()["workers"] == "ok"

    eventually(are_workers_up, 120)
    for process, log in started:
        assert send_signals_until_exit(process, signal.SIGTERM) in {0, -signal.SIGTERM}
        assert "Traceback" not in log.read_text(), log.read_text()
