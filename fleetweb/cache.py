"""A Redis cache whose outage fails no request."""

import logging
import time
from collections.abc import Callable
from typing import Any

from django.core.cache.backends.locmem import LocMemCache
from django.core.cache.backends.redis import RedisCache
from redis import RedisError

logger = logging.getLogger(__name__)

REST_SECONDS = 5


def _or_local(name: str) -> Callable[..., Any]:
    def method(self: ForgivingRedis, *args: Any, **kwargs: Any) -> Any:
        if time.monotonic() >= ForgivingRedis.retry_at:
            try:
                return getattr(RedisCache, name)(self, *args, **kwargs)
            except RedisError as error:
                ForgivingRedis.retry_at = time.monotonic() + REST_SECONDS
                logger.warning("Redis cannot be used, so limits are counted here: %s", error)
        return getattr(self.local, name)(*args, **kwargs)

    return method


class ForgivingRedis(RedisCache):
    """Without Redis each process counts alone, so that limits loosen but still hold."""

    retry_at = 0.0
    local = LocMemCache("without redis", {"OPTIONS": {"MAX_ENTRIES": 100_000}})

    add = _or_local("add")
    delete = _or_local("delete")
    delete_many = _or_local("delete_many")
    get = _or_local("get")
    get_many = _or_local("get_many")
    has_key = _or_local("has_key")
    incr = _or_local("incr")
    set = _or_local("set")
    set_many = _or_local("set_many")
    touch = _or_local("touch")
