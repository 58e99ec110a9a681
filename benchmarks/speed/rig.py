"""The processes that a measurement needs, and a client that times them."""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import requests

from benchmarks.speed.estate import TARGET
from tests.processes import Installation, eventually
from tests.servers import Postgres

PASSWORD = "correct horse battery"
SUBSCRIPTIONS = {100: 3, 1000: 12, 10_000: 100}


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def p95(values):
    return sorted(values)[max(0, round(len(values) * 0.95) - 1)]


def median(values):
    return sorted(values)[len(values) // 2]


@contextmanager
def simulator(clusters, seed, *, subscriptions=None, regions=3, throttling=True):
    numbers = clusters, subscriptions or SUBSCRIPTIONS[clusters], regions, seed, int(throttling)
    command = [sys.executable, "-m", "benchmarks.speed.estate", *map(str, numbers)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    try:
        yield process.stdout.readline().strip()
    finally:
        process.kill()
        process.wait()


@contextmanager
def installed(endpoint, database):
    """An empty, migrated fleetweb."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fleetweb-bench-")))
        installation = Installation(folder, None, endpoint)
        # One benchmark client asks far more often than a person may.
        installation.env["FLEETWEB_REQUESTS_PER_MINUTE"] = "1000000"
        if database == "postgres":
            installation.env["DATABASE_URL"] = stack.enter_context(Postgres.running()).url
        stack.callback(installation.stop)
        installation.run("migrate")
        yield installation


def azure_log(endpoint):
    return requests.get(f"{endpoint}/log").json()


class Server:
    """`fleetweb serve`, and an admin who is signed in."""

    def __init__(self, installation):
        self.process = installation.start("serve", says=r"http://\S+/setup/\S+")
        self.usage = psutil.Process(self.process.pid)
        self.url, self.session = self.process.url.partition("/setup/")[0], requests.Session()
        self.session.trust_env = False
        self.session.get(self.process.url)
        self.post(
            self.process.url.removeprefix(self.url),
            data={"name": "ada", "password": PASSWORD, "again": PASSWORD},
        )

    def get(self, path, **options):
        response = self.session.get(self.url + path, **options)
        response.raise_for_status()
        return response

    def post(self, path, **options):
        headers = {"X-CSRFToken": self.session.cookies["csrftoken"]}
        response = self.session.post(self.url + path, headers=headers, **options)
        assert response.ok, response.text[:500]
        return response

    def api(self, path):
        return self.get(f"/api/v1/{path}").json()

    def megabytes(self):
        return self.usage.memory_info().rss / 2**20

    def most_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 2**10

    def cpu_seconds(self):
        return sum(self.usage.cpu_times()[:2])

    def wait_until_quiet(self):
        """Until windows and the history of runs have been read and judged."""
        eventually(lambda: time.sleep(2) or "still to be read" not in self.get("/sync/").text, 1800)
        eventually(lambda: self.usage.cpu_percent(3) < 30, 1800)

    @property
    def live_run(self):
        return self.api("runs/?name=live")["results"][0]

    @property
    def draft(self):
        fleet = self.live_run["fleet"]
        strategy = self.api(f"strategies/?fleet={fleet}")["results"][0]["id"]
        return {
            "fleet": fleet,
            "strategy": strategy,
            "upgrade_type": "Full",
            "kubernetes_version": TARGET,
        }


def version_in(html):
    return re.search(r'id="poll" data-version="([^"]+)"', html)[1]
