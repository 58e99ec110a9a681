import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
import requests
from playwright.sync_api import expect

from tests.processes import eventually

# A request that waited for the pool or for TCP would exceed this once others queue behind it.
REQUEST_TIMEOUT = 25
REQUEST_COUNT = 64


def send_request(site, path, method="GET", **options):
    options = {"headers": site.headers, "timeout": REQUEST_TIMEOUT, **options}
    return requests.request(method, f"{site.url}{path}", **options)


def list_statuses_under_load(site):
    """Return the statuses of many API requests, and of a liveness probe queued behind them."""
    paths = ["/api/v1/clusters/"] * REQUEST_COUNT + ["/healthz"]
    with ThreadPoolExecutor(len(paths)) as pool:
        *statuses, liveness = pool.map(lambda path: send_request(site, path).status_code, paths)
    return set(statuses), liveness


@contextmanager
def suspend_postgres(postgres):
    """The kernel still accepts connections and data, but no process answers."""
    with psycopg.connect(postgres.url) as database:
        query = "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
        postgres.process.send_signal(signal.SIGSTOP)
        pids = [postgres.process.pid, *(pid for [pid] in database.execute(query))]
    try:
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def test_stopped_server_returns_503_in_each_format_and_recovers(postgres_site):
    site, cookies = postgres_site, {"sessionid": "a" * 32}
    assert list_statuses_under_load(site) == ({200}, 200)

    site.postgres.stop()
    try:
        assert list_statuses_under_load(site) == ({503}, 200)
        api = send_request(site, "/api/v1/sync/", "POST")
        page = send_request(site, "/runs/", headers={}, cookies=cookies)
        poll = send_request(site, "/pulse/", headers={"HX-Request": "true"}, cookies=cookies)
        readiness = send_request(site, "/readyz")
    finally:
        site.postgres.start()

    for response in (api, page, poll, readiness):
        assert response.status_code == 503
        assert "The database is unavailable" in response.text
        assert str(site.postgres.port) not in response.text
    assert (api.json()["type"], api.json()["errors"][0]["code"]) == (
        "server_error",
        "database_down",
    )
    assert {response.headers["Retry-After"] for response in (api, page, poll)} == {"5"}
    assert ("<html" in page.text, "<html" in poll.text) == (True, False)
    assert readiness.json()["database"] == "down"
    assert list_statuses_under_load(site) == ({200}, 200)
    log = site.installation.processes[0].output()
    assert "Connection refused" in log
    assert "Traceback" not in log


def test_open_page_names_the_outage_and_recovers(postgres_site, browser):
    user = {"name": "pat", "role": "admin", "password": "correct horse battery"}
    assert send_request(postgres_site, "/api/v1/users/", "POST", json=user).ok
    page = browser.new_page()
    page.goto(f"{postgres_site.url}/fleets/")
    page.get_by_label("Username").fill(user["name"])
    page.locator("[type=password]").fill(user["password"])
    page.keyboard.press("Enter")
    page.wait_for_url(f"{postgres_site.url}/fleets/")
    banner = page.locator("#offline")

    postgres_site.postgres.stop()
    try:
        expect(banner).to_contain_text("The database is unavailable")
        expect(banner).to_be_visible()
    finally:
        postgres_site.postgres.start()
    expect(banner).to_be_hidden()


def test_unresponsive_server_returns_503_and_recovers(postgres_site):
    assert list_statuses_under_load(postgres_site) == ({200}, 200)

    with suspend_postgres(postgres_site.postgres):
        assert list_statuses_under_load(postgres_site) == ({503}, 200)
    eventually(lambda: send_request(postgres_site, "/api/v1/clusters/").ok)


def test_slow_query_is_not_aborted(postgres_site):
    with ThreadPoolExecutor(1) as pool, psycopg.connect(postgres_site.postgres.url) as database:
        database.execute("LOCK TABLE clusters_cluster")
        future = pool.submit(send_request, postgres_site, "/api/v1/clusters/")
        query = "SELECT 1 FROM pg_locks WHERE waitstart < clock_timestamp() - interval '3 s'"
        eventually(lambda: database.execute(query).fetchone())

    assert future.result().status_code == 200


@pytest.fixture
def set_read_only(postgres_site):
    """Azure Database for PostgreSQL sets this parameter when its storage is nearly full."""
    with psycopg.connect(postgres_site.postgres.url, autocommit=True) as database:

        def set_parameter(value):
            database.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
            database.execute("SELECT pg_reload_conf()")

        yield set_parameter
        set_parameter("off")


def test_read_only_server_is_named_and_still_serves_reads(postgres_site, set_read_only):
    site = postgres_site
    unused_token = site.installation.run("token", "ada").stdout.strip()
    set_read_only("on")

    eventually(lambda: send_request(site, "/readyz").json()["database"] == "read_only")
    write = send_request(site, "/api/v1/policies/", "POST", json={"name": "board"})
    assert (write.status_code, write.json()["errors"][0]["code"]) == (503, "database_read_only")
    headers = {"Authorization": f"Bearer {unused_token}"}
    assert send_request(site, "/api/v1/clusters/", headers=headers).status_code == 200
    doctor = site.installation.run("doctor", check=False)
    assert "FAIL  Database: The database is read-only" in doctor.stdout

    set_read_only("off")
    eventually(lambda: send_request(site, "/api/v1/policies/", "POST", json={"name": "board"}).ok)
