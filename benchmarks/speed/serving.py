"""Pages and endpoints, at each size of estate."""

import time

from benchmarks.speed import crowd, rig
from tests import crawl
from tests.processes import eventually

REPEATS = 20
COMMANDS = ("adduser bo --role viewer", "token bo", "doctor", "backup estate.gz")


def measure(clusters, database, seed, timings):
    """Yields figures, and adds each route's p95 to `timings`."""
    label = f"{clusters:,} clusters, {database}"
    with rig.simulator(clusters, seed) as endpoint, rig.installed(endpoint, database) as fleetweb:
        began = time.perf_counter()
        server = rig.Server(fleetweb)

        def overview_is_usable():
            time.sleep(0.4)
            page = server.get("/").text
            return (
                f"{clusters:,} clusters" in page
                and "No run is known to be moving" not in page
                and "Reading from Azure" not in page
            )

        eventually(overview_is_usable, 900)
        yield f"First usable overview, {label}", f"{time.perf_counter() - began:.1f} s"
        server.wait_until_quiet()
        yield f"Windows and history filled in, {label}", f"{time.perf_counter() - began:.0f} s"
        yield (
            f"Memory in the first sync, and idle after, {label}",
            f"{server.most_megabytes():.0f} MB, {server.megabytes():.0f} MB",
        )

        rig.azure_log(endpoint)
        server.post("/api/v1/sync/", json={})
        time.sleep(5)
        server.wait_until_quiet()
        yield f"Calls of a sync when nothing changed, {label}", rig.azure_log(endpoint)["calls"]

        run, draft = server.live_run, server.draft
        campaign = {"name": "Spring", "kubernetes_version": "1.37", "deadline": "2199-01-01"}
        campaign["fleets"] = [
            {"fleet": each["fleet"], "strategy": each["id"]}
            for each in server.api("strategies/")["results"]
        ]
        previews = [
            rig.timed(lambda: server.post("/api/v1/previews/", json=draft)) for _ in range(15)
        ]
        yield f"Preview of one fleet, {label}", f"{rig.median(previews) * 1000:.0f} ms"
        server.wait_until_quiet()
        took = rig.timed(lambda: server.post("/api/v1/campaigns/", json=campaign))
        yield f"Campaign draft, {label}", f"{took:.2f} s"
        server.wait_until_quiet()

        first = f"/runs/{run['id']}/", f"/fleets/{run['fleet']}/", f"/runs/new/{run['fleet']}/"
        routes = crawl.pages(lambda url: server.get(url).text, *first)
        routes |= crawl.endpoints(
            lambda url: server.get(url).json(), runs=run["id"], fleets=run["fleet"]
        )
        for kind, url in routes.items():
            times = [rig.timed(lambda url=url: server.get(url)) for _ in range(REPEATS)]
            timings.setdefault(kind, {})[clusters, database] = rig.p95(times)

        for command in COMMANDS:
            took = rig.timed(lambda command=command: fleetweb.run(*command.split()))
            yield f"`fleetweb {command.split()[0]}`, {label}", f"{took:.1f} s"
        took = rig.timed(lambda: server.post("/api/v1/runs/", json={**draft, "name": "next"}))
        yield f"Saving a run, {label}", f"{took * 1000:.0f} ms"
        server.wait_until_quiet()

        if clusters == 1000:
            board = rig.median([rig.timed(lambda: server.get(first[0])) for _ in range(REPEATS)])
            everything = [
                rig.timed(lambda: server.api("clusters/?page_size=1000")) for _ in range(9)
            ]
            yield f"Board of 1,000 members, {database}", f"{board * 1000:.0f} ms"
            yield (
                f"All 1,000 clusters through the API, {database}",
                f"{rig.median(everything) * 1000:.0f} ms",
            )
            yield from crowd.watching(server, endpoint, database)
        if clusters == 10_000:
            yield from crowd.approving(server, endpoint, database)
