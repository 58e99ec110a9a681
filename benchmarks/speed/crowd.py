"""Many people at once, and people during a sync."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from random import Random

import requests

from benchmarks.speed import rig
from tests.processes import eventually

VIEWERS, SECONDS, CHANGES = 200, 60, 10
POLL, PULSE = 3, 15  # As the board's page does.


def watching(server, endpoint, database):
    """Every viewer polls one board, while members are skipped in Azure one by one."""
    run = server.api(f"runs/{server.live_run['id']}/")
    names = [each["name"] for each in run["stages"][1]["groups"][0]["members"][:CHANGES]]
    board, changed_at, delays = f"/runs/{run['id']}/", {}, []
    version, began = rig.version_in(server.get(board).text), time.monotonic()
    cookies = {"Cookie": f"sessionid={server.session.cookies['sessionid']}", "HX-Request": "true"}

    def view(number):
        connection, shown = HTTPConnection(server.url.removeprefix("http://")), version
        seen, offset = set(), Random(number).uniform(0, POLL)
        for turn in range(SECONDS // POLL):
            time.sleep(max(0, began + offset + turn * POLL - time.monotonic()))
            connection.request("GET", board, headers={**cookies, "X-Live": shown})
            response = connection.getresponse()
            assert response.status in {200, 204}
            html, shown = response.read().decode(), response.headers.get("X-Live", shown)
            for name in changed_at.keys() - seen:
                if re.search(f'id="tile-{name}" class="[^"]*" data-state="Skipped"', html):
                    seen.add(name)
                    delays.append(time.monotonic() - changed_at[name])
            if (turn + number) % (PULSE // POLL) == 0:
                connection.request("GET", "/pulse/", headers=cookies)
                connection.getresponse().read()

    cpu = server.cpu_seconds()
    with ThreadPoolExecutor(VIEWERS) as pool:
        viewers = [pool.submit(view, number) for number in range(VIEWERS)]
        for name in names:
            time.sleep((SECONDS - 15) / CHANGES)
            changed_at = {**changed_at, name: time.monotonic()}
            skip = f"{endpoint}{run['resource_id']}/skip?api-version=2026-06-01"
            requests.post(
                skip, json={"targets": [{"type": "Member", "name": name}]}
            ).raise_for_status()
        for viewer in viewers:
            viewer.result()
    share = (server.cpu_seconds() - cpu) / (time.monotonic() - began)
    missed = VIEWERS * CHANGES - len(delays)
    yield (
        f"200 viewers of one board, {database}",
        f"{share:.0%} of a core; Azure to screen p95 {rig.p95(delays):.1f} s; {missed} missed",
    )


def approving(server, endpoint, database):
    delays = []
    for gate in server.api("gates/?open=true")["results"]:
        server.post("/api/v1/sync/", json={})
        time.sleep(2)
        rig.azure_log(endpoint)
        began = time.time()
        server.post(f"/api/v1/gates/{gate['id']}/approve/", json={})
        delays.append(eventually(lambda: rig.azure_log(endpoint)["writes"])[0] - began)
    yield (
        f"Approval to Azure during a sync of 10,000, {database}",
        f"slowest of {len(delays)}: {max(delays):.2f} s",
    )


def soak(seed, databases, minutes=20):
    with rig.simulator(1000, seed) as endpoint, rig.installed(endpoint, databases[0]) as fleetweb:
        server, readings = rig.Server(fleetweb), []
        server.wait_until_quiet()
        board = f"/runs/{server.live_run['id']}/"
        for second in range(0, minutes * 60 + 1, POLL):
            if second % 300 == 0:
                readings.append(f"{server.megabytes():.0f}")
            server.get(board)
            time.sleep(POLL)
    yield (
        f"Memory every 5 min for {minutes} min, 1,000 clusters, one board open",
        f"{', '.join(readings)} MB",
    )
