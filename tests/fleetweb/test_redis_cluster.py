import json
import subprocess
from io import StringIO

import pytest
import redis
import requests
from django.core.management import CommandError, call_command

from tests.processes import eventually
from tests.redis_cluster import RedisClusterNode, run_redis_cluster
from tests.servers import free_port

SECRET_KEY = "0123456789abcdef" * 4
CACHE_SCRIPT = """
import json
from django.core.cache import cache
cache.set_many({"a": 1, "b": 2, "c": 3})
cache.delete_many(["a", "b"])
print(json.dumps(cache.get_many(["a", "b", "c"])))
"""


@pytest.fixture(scope="module")
def single_node():
    with run_redis_cluster(1) as [node]:
        yield node


def get_broker_finding(settings, url):
    settings.REDIS_URL = url
    with pytest.raises(CommandError):  # No worker runs.
        call_command("doctor", stdout=(output := StringIO()))
    return next(line for line in output.getvalue().splitlines() if "Broker:" in line)


def test_tasks_are_published_and_consumed_on_one_node(installation, postgres, single_node):
    azure = installation.azure
    azure.add_member(azure.add_fleet("shop"), "web")
    installation.env |= {
        "DATABASE_URL": postgres.url,
        "REDIS_URL": single_node.url,
        "FLEETWEB_SECRET_KEY": SECRET_KEY,
    }
    installation.run("migrate")
    for command in ("worker", "beat"):
        process = subprocess.Popen([*installation.command, command], env=installation.env)
        installation.processes.append(process)
    installation.run("adduser", "ada", "--role", "admin")
    session = requests.Session()
    session.headers["Authorization"] = f"Bearer {installation.run('token', 'ada').stdout.strip()}"
    url = f"{installation.start('serve').url}/api/v1"

    [member] = eventually(lambda: session.get(f"{url}/members/").json()["results"], 90)
    run = {"fleet": member["fleet"], "name": "spring", "upgrade_type": "NodeImageOnly"}
    assert session.post(f"{url}/runs/", json=run).status_code == 202
    eventually(lambda: session.get(f"{url}/operations/?state=done").json()["count"], 90)

    installation.stop()
    assert "errorstat_CROSSSLOT" not in single_node.execute("INFO", "errorstats")


def test_multi_key_cache_commands_work_on_one_node(installation, single_node):
    result = installation.run("shell", "-v0", "-c", CACHE_SCRIPT, REDIS_URL=single_node.url)

    assert (json.loads(result.stdout), result.stderr) == ({"c": 3}, "")
    assert single_node.execute("KEYS", "*:1:c")


def test_doctor_accepts_one_node_with_database_zero_only(world, settings, single_node):
    assert get_broker_finding(settings, single_node.url).startswith("ok")

    finding = get_broker_finding(settings, single_node.url.replace("/0", "/3"))
    assert finding.startswith("FAIL  Broker: This Redis has no database 3")
    assert "End REDIS_URL with /0" in finding


def test_several_shards_fail_doctor_and_worker_startup(world, settings, installation):
    with run_redis_cluster(2) as nodes:
        findings = [get_broker_finding(settings, node.url) for node in nodes]
        variables = {"DATABASE_URL": "postgres://127.0.0.1:9/x", "FLEETWEB_SECRET_KEY": SECRET_KEY}
        worker = installation.run("worker", check=False, REDIS_URL=nodes[0].url, **variables)

    [startup_error] = worker.stderr.splitlines()
    assert all(finding.startswith("FAIL") for finding in findings)
    for message in (*findings, startup_error):
        assert "Redis Cluster with 2 shards" in message
        assert "Enterprise or Non-clustered" in message


def test_doctor_explains_a_redirect_from_a_cluster_replica(world, settings, single_node):
    with RedisClusterNode.running() as replica:
        primary_id = single_node.execute("CLUSTER", "MYID")
        replica.execute("CLUSTER", "MEET", "127.0.0.1", single_node.port, single_node.bus_port)
        eventually(lambda: replica.execute("CLUSTER INFO")["cluster_state"] == "ok")
        replica.execute("CLUSTER", "REPLICATE", primary_id)

        finding = get_broker_finding(settings, replica.url)
    assert f"redirects to 127.0.0.1:{single_node.port}" in finding


def test_doctor_rejects_a_read_only_replica(world, settings, redis_server):
    assert get_broker_finding(settings, redis_server.url).startswith("ok")

    with redis.Redis.from_url(redis_server.url) as client:
        client.replicaof("127.0.0.1", free_port())
    assert "read-only replica" in get_broker_finding(settings, redis_server.url)
