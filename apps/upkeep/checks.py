"""Checks of what fleetweb stands on. None changes stored data, and a failure names its fix."""

from dataclasses import dataclass

import redis
from django.conf import settings
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from apps.planning.wording import count
from apps.upkeep import heartbeats, keys
from apps.upkeep.database_faults import probe_writes
from apps.upkeep.redis_check import UnsupportedRedisError, check_redis


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    ok: bool
    text: str


def database() -> Finding:
    driver = connection.Database  # type: ignore[attr-defined]
    try:
        # Past the pool, which would only say that it waited in vain.
        driver.connect(**connection.get_connection_params()).close()
    except driver.Error as error:
        cause = str(error).partition("\n")[0]
        place = "FLEETWEB_DATA_DIR" if settings.EMBEDDED_DATABASE else "DATABASE_URL and its server"
        return Finding("Database", False, f"The database cannot be used. Check {place}: {cause}")
    return Finding("Database", True, connection.display_name)


def check_database_writes() -> Finding:
    """Extend `database`, which a full or read-only database passes."""
    if (finding := database()).ok and (fault := probe_writes()):
        return Finding("Database", False, fault.message)
    return finding


def migrations() -> Finding:
    executor = MigrationExecutor(connection)
    if plan := executor.migration_plan(executor.loader.graph.leaf_nodes()):
        text = f"The database lacks {count(len(plan), 'migration')}. Run `fleetweb migrate`."
        return Finding("Migrations", False, text)
    return Finding("Migrations", True, "All applied")


def broker() -> Finding:
    if not settings.REDIS_URL:
        return Finding("Broker", True, "None needed: `fleetweb serve` runs its own worker")
    try:
        check_redis()
    except UnsupportedRedisError as error:
        return Finding("Broker", False, str(error))
    except redis.RedisError as error:
        text = f"Redis cannot be used. Check REDIS_URL and its server: {error}"
        return Finding("Broker", False, text)
    return Finding("Broker", True, "Redis")


def workers() -> Finding:
    trouble = heartbeats.trouble()
    return Finding("Workers", not trouble, trouble or "Both queues are being worked")


def secret_key() -> Finding:
    if closed := keys.unreadable():
        text = (
            f"It does not open the secrets of {', '.join(closed)}. Add the earlier key to "
            "FLEETWEB_SECRET_KEY_FALLBACKS, or enter those secrets again."
        )
        return Finding("Secret key", False, text)
    return Finding("Secret key", True, "Opens every stored secret")
