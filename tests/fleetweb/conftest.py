"""A web server on a real PostgreSQL and Redis, without workers."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from apps.simulator.app import Simulator
from apps.simulator.server import serve
from tests.processes import Installation
from tests.servers import Postgres, Redis


@pytest.fixture(scope="module")
def postgres_site(tmp_path_factory):
    """Fleet `shop` with one member and one cluster in no fleet, synced, and an admin's token."""
    azure = Simulator(lambda: datetime.now(UTC))
    azure.add_member(azure.add_fleet("shop"), "web")
    azure.add_cluster("unassigned")
    with Postgres.running() as postgres, Redis.running() as redis, serve(azure) as endpoint:
        installation = Installation(tmp_path_factory.mktemp("site"), azure, endpoint)
        installation.env |= {"DATABASE_URL": postgres.url, "REDIS_URL": redis.url}
        try:
            installation.run("migrate")
            installation.run("sync")
            installation.run("adduser", "ada", "--role", "admin")
            token = installation.run("token", "ada").stdout.strip()
            yield SimpleNamespace(
                url=installation.start("serve").url,
                headers={"Authorization": f"Bearer {token}"},
                installation=installation,
                postgres=postgres,
                redis=redis,
            )
        finally:
            installation.stop()
