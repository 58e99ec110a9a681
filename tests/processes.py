"""Real fleetweb processes and a real browser."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect, sync_playwright

from apps.simulator.app import Simulator
from apps.simulator.server import serve

QUIET_CHROMIUM = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def need(name, *programs):
    found = next(filter(None, map(shutil.which, programs)), None)
    return found or pytest.skip(f"missing: {name}")


def eventually(check, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(0.1)
    return result


class Installation:
    """The `fleetweb` command with a data folder of its own, pointed at a real-time simulator."""

    def __init__(self, folder, azure, endpoint):
        self.folder, self.azure = folder, azure
        self.command = [sys.executable, "-c", "from fleetweb.cli import main; main()"]
        self.env = {
            **os.environ,
            "DJANGO_SETTINGS_MODULE": "fleetweb.settings",
            "DATABASE_URL": "",
            "FLEETWEB_DATA_DIR": str(folder / "data"),
            "FLEETWEB_AZURE_ENDPOINT": endpoint,
        }
        self.processes = []

    def run(self, *arguments, check=True, timeout=120, **env):
        result = subprocess.run(
            [*self.command, *arguments],
            env={**self.env, **env},
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert not check or result.returncode == 0, result.stderr
        return result

    def start(self, *arguments, says=r"http://127\.0\.0\.1:\d+"):
        """Start a server on a free port. The process gets `url` and `output()`."""
        log = self.folder / f"{len(self.processes)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*self.command, *arguments, "--port", "0"],
                env=self.env,
                cwd=self.folder,
                stdout=output,
                stderr=output,
            )
        self.processes.append(process)
        process.output = log.read_text
        eventually(lambda: process.poll() is not None or re.search(says, log.read_text()), 60)
        assert process.poll() is None, log.read_text()
        process.url = re.search(says, log.read_text())[0]
        return process

    def serve_as_admin(self, page):
        """Start the server, and create the admin in the browser through the one-time link."""
        server = self.start("serve", says=r"http://\S+/setup/\S+")
        page.goto(server.url)
        page.get_by_label("Username").fill("ada")
        for field in page.locator("[type=password]").all():
            field.fill("correct horse battery")
        page.get_by_role("button", name="Create and sign in").click()
        server.url = server.url.partition("/setup/")[0]
        return server

    def stop(self):
        for process in self.processes:
            process.send_signal(signal.SIGINT)
        for process in self.processes:
            try:
                process.wait(timeout=40)
            finally:
                process.kill()


@pytest.fixture
def installation(tmp_path):
    azure = Simulator(lambda: datetime.now(UTC))
    with serve(azure) as endpoint:
        installed = Installation(tmp_path, azure, endpoint)
        yield installed
        installed.stop()


@contextmanager
def launch_browser():
    chromium = need("Chromium", "chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)


@pytest.fixture
def browser():
    with launch_browser() as chromium:
        yield chromium


@pytest.fixture
def page(browser):
    """A page whose console must stay free of errors."""
    tab, errors = browser.new_page(viewport={"width": 1440, "height": 900}), []
    tab.on("pageerror", lambda error: errors.append(str(error)))
    tab.on("console", lambda entry: entry.type == "error" and errors.append(entry.text))
    yield tab
    tab.close()
    assert errors == []
