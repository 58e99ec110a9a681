"""Whether the server at REDIS_URL can be the broker and the cache.

Kombu and Django's cache use redis-py's standalone client. It works with a cluster only if one
endpoint serves the hash slot of REDIS_KEY_PREFIX, because it does not follow MOVED redirects.
"""

import redis
from django.conf import settings
from redis.exceptions import MovedError, ReadOnlyError

CLUSTER_ADVICE = (
    "fleetweb does not follow MOVED redirects. Use a Redis with a single shard, or on Azure "
    "Managed Redis, the Enterprise or Non-clustered clustering policy instead of OSS."
)


class UnsupportedRedisError(Exception):
    """The server answers, but its configuration cannot work, so a retry does not help."""


def check_redis() -> None:
    """Raise UnsupportedRedisError, or RedisError for a failure that may be temporary."""
    with redis.Redis.from_url(settings.REDIS_URL, **settings.REDIS_TIMEOUTS) as client:
        try:
            client.ping()
            if (shard_count := _count_shards(client)) > 1:
                raise UnsupportedRedisError(
                    f"REDIS_URL names a Redis Cluster with {shard_count} shards. {CLUSTER_ADVICE}"
                )
            # A write command with several keys, as the broker sends. Neither key exists.
            client.delete(*(f"{settings.REDIS_KEY_PREFIX}:check:{index}" for index in range(2)))
        except MovedError as error:
            raise UnsupportedRedisError(
                f"The Redis Cluster node at REDIS_URL redirects to {error.host}:{error.port}. "
                f"{CLUSTER_ADVICE}"
            ) from error
        except ReadOnlyError as error:
            message = "it is a read-only replica, and fleetweb needs the primary."
            raise ReadOnlyError(message) from error
        except redis.ResponseError as error:
            database = client.get_connection_kwargs().get("db")
            if database and any(text in str(error) for text in ("SELECT", "DB index")):
                raise UnsupportedRedisError(
                    f"This Redis has no database {database}: {error}. A clustered Redis has only "
                    "database 0. End REDIS_URL with /0."
                ) from error
            raise


def _count_shards(client: redis.Redis) -> int:
    try:
        cluster_info = client.execute_command("CLUSTER INFO")  # type: ignore[no-untyped-call]
    except redis.ResponseError:  # A standalone server, or a proxy that hides its shards.
        return 1
    return int(cluster_info.get("cluster_size", 1))
