"""A cluster's document can hold passwords, keys and proxy credentials. We store none of them."""

import re
from functools import lru_cache
from typing import Any

SECRET = re.compile(
    r"password$|secret$|token$|credentials?$|connectionstring$|^kubeconfig|^trustedca$"
    r"|^https?proxy$|^keydata$|publickeys$|(?:access|instrumentation|license|private|shared)key$",
    re.IGNORECASE,
)


def without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: without_secrets(each) for name, each in value.items() if not _secret(name)}
    return [without_secrets(each) for each in value] if isinstance(value, list) else value


@lru_cache(maxsize=4096)
def _secret(name: str) -> bool:
    return bool(SECRET.search(name))
