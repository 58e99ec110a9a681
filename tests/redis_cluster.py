"""Real Redis Cluster nodes on loopback."""

from contextlib import ExitStack, contextmanager

import redis

from tests.processes import eventually
from tests.servers import Redis, free_port

SLOT_COUNT = 16_384


class RedisClusterNode(Redis):
    def __init__(self, directory):
        super().__init__(directory)
        self.bus_port = free_port()  # The default, the port plus 10,000, can exceed 65,535.
        self.command += ["--cluster-enabled", "yes", "--cluster-port", str(self.bus_port)]

    def execute(self, *arguments):
        with redis.Redis.from_url(self.url) as client:
            return client.execute_command(*arguments)


@contextmanager
def run_redis_cluster(shard_count):
    """Yield the nodes of a cluster whose slots are divided evenly among `shard_count` primaries."""
    with ExitStack() as stack:
        nodes = [stack.enter_context(RedisClusterNode.running()) for _ in range(shard_count)]
        for index, node in enumerate(nodes):
            start, end = (SLOT_COUNT * i // shard_count for i in (index, index + 1))
            node.execute("CLUSTER", "ADDSLOTS", *range(start, end))
            if index:
                node.execute("CLUSTER", "MEET", "127.0.0.1", nodes[0].port, nodes[0].bus_port)
        eventually(lambda: all(n.execute("CLUSTER INFO")["cluster_state"] == "ok" for n in nodes))
        yield nodes
