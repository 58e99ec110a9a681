import errno
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg
import pytest
import requests
from django.db import connection

from tests.processes import eventually

DISK_FULL = "disk is full"
PASSWORD = "correct horse battery"


@pytest.fixture
def small_disk():
    """Outside pytest's own directories, which PostgreSQL's user cannot enter."""
    with tempfile.TemporaryDirectory(prefix="fleetweb-disk-") as directory:
        command = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", directory]
        if subprocess.run(command, capture_output=True).returncode:
            pytest.skip("missing: permission to mount a tmpfs")
        yield Path(directory)
        subprocess.run(["umount", "--lazy", directory], check=True)


def fill_disk(directory):
    filler = directory / "filler"
    with pytest.raises(OSError, match=f"Errno {errno.ENOSPC}"):
        filler.write_bytes(bytes(shutil.disk_usage(directory).total + 1))
    return filler


def create_admin_session(setup_url):
    session = requests.Session()
    session.get(setup_url)
    session.headers["X-CSRFToken"] = session.cookies["csrftoken"]
    form = {"name": "ada", "password": PASSWORD, "again": PASSWORD}
    session.post(setup_url, form)
    session.headers["X-CSRFToken"] = session.cookies["csrftoken"]
    return session


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_full_disk_is_named_everywhere_and_recovers(small_disk, request, engine):
    if engine == "postgres":
        postgres, tablespace = request.getfixturevalue("postgres"), small_disk / "tablespace"
        tablespace.mkdir()
        if postgres.user:
            shutil.chown(tablespace, postgres.user)
        with psycopg.connect(postgres.url, autocommit=True) as database:
            database.execute(f"CREATE TABLESPACE small LOCATION '{tablespace}'")
            database.execute("CREATE DATABASE small TABLESPACE small")
        variables = {"DATABASE_URL": f"{postgres.url.rpartition('/')[0]}/small"}
    else:
        variables = {"FLEETWEB_DATA_DIR": str(small_disk)}
    installation = request.getfixturevalue("installation")
    installation.env |= variables
    installation.run("migrate")
    setup_url = installation.start("serve", says=r"http://\S+/setup/\S+").url
    url, session, indexes = (
        setup_url.partition("/setup/")[0],
        create_admin_session(setup_url),
        count(),
    )

    def create_policy():
        return session.post(f"{url}/api/v1/policies/", json={"name": f"policy {next(indexes)}"})

    def get_readiness():
        return requests.get(f"{url}/readyz")

    eventually(lambda: get_readiness().json().get("workers") == "ok")
    assert session.get(f"{url}/api/v1/policies/").ok
    filler = fill_disk(small_disk)

    # Writes succeed until the space inside the database's own files is used up.
    failure = next(response for _ in range(1000) if not (response := create_policy()).ok)
    assert (failure.status_code, failure.json()["errors"][0]["code"]) == (503, "database_disk_full")
    eventually(lambda: get_readiness().json()["database"] == "disk_full")
    assert get_readiness().status_code == 503
    page = session.get(f"{url}/sync/")
    assert (page.status_code, DISK_FULL in page.text) == (200, True)
    doctor = installation.run("doctor", check=False)
    assert f"FAIL  Database: The database's {DISK_FULL}" in doctor.stdout
    assert "Traceback" not in doctor.stderr

    filler.unlink()
    assert create_policy().status_code == 201
    eventually(lambda: get_readiness().json().get("workers") == "ok")
    assert DISK_FULL not in session.get(f"{url}/sync/").text
    installation.azure.add_fleet("late")
    session.post(f"{url}/api/v1/sync/")
    eventually(lambda: session.get(f"{url}/api/v1/fleets/").json()["count"], 90)


def test_commands_report_disk_full_at_startup(small_disk, installation):
    installation.env["FLEETWEB_DATA_DIR"] = str(small_disk)
    filler = fill_disk(small_disk)
    [line] = installation.run("serve", check=False).stderr.splitlines()
    assert "No space left on device" in line

    filler.unlink()
    installation.run("migrate")
    fill_disk(small_disk)
    [line] = installation.run("serve", check=False).stderr.splitlines()
    assert DISK_FULL in line
    assert DISK_FULL in installation.run("doctor", check=False).stdout


def test_pages_report_disk_full_instead_of_workers_down(world, pages, small_disk, settings):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite keeps its data in DATA_DIR.")
    settings.DATA_DIR = small_disk
    assert "Workers are down" in pages.text("/sync/")

    fill_disk(small_disk)
    world.clock.shift(60)
    for path in ("/sync/", "/pulse/"):
        assert DISK_FULL in pages.text(path)
        assert "Workers are down" not in pages.text(path)
