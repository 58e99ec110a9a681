"""The token buckets that Resource Manager and AKS document."""

import math
from dataclasses import dataclass
from datetime import datetime

from apps.simulator.routes.calls import Call
from apps.simulator.wire import ArmError

# Size, and tokens added a second.
LIMITS = {
    "reads": (250, 25),
    "writes": (200, 10),
    "deletes": (200, 10),
    "list by subscription": (500, 1),
    "list by group": (60, 1),
    "get cluster": (60, 1),
    "other": (60, 1),
}


@dataclass(slots=True)
class Bucket:
    tokens: float
    counted_at: datetime


class Throttles:
    def __init__(self) -> None:
        self._buckets: dict[tuple[str, str], Bucket] = {}

    def charge(self, call: Call) -> dict[str, str]:
        """Return the header that reports headroom, or raise a 429."""
        kind = {"GET": "reads", "DELETE": "deletes"}.get(call.method, "writes")
        left = LIMITS[kind][0] - 1
        if call.azure.options.throttling:
            left = self._take(kind, call.subscription, call.azure.now)
            if bucket := _aks_bucket(call):
                self._take(*bucket, call.azure.now)
        return {f"x-ms-ratelimit-remaining-subscription-{kind}": str(left)}

    def _take(self, kind: str, scope: str, now: datetime) -> int:
        size, rate = LIMITS[kind]
        bucket = self._buckets.setdefault((kind, scope), Bucket(size, now))
        bucket.tokens = min(size, bucket.tokens + (now - bucket.counted_at).total_seconds() * rate)
        bucket.counted_at = now
        if bucket.tokens < 1:
            raise throttled(math.ceil((1 - bucket.tokens) / rate))
        bucket.tokens -= 1
        return int(bucket.tokens)


def throttled(seconds: int) -> ArmError:
    error = ArmError(429, "TooManyRequests", f"Too many requests. Retry after {seconds} seconds.")
    error.reply.headers["Retry-After"] = str(seconds)
    return error


def _aks_bucket(call: Call) -> tuple[str, str] | None:
    path = call.path.lower()
    if path.endswith("/managedclusters"):
        return "list by group" if "/resourcegroups/" in path else "list by subscription", path
    if path.endswith("/kubernetesversions"):
        return "other", f"{call.subscription}/{call.segment(6)}"
    if not (cluster := call.azure.clusters.get(call.root_id.lower())):
        return None
    if call.path == call.root_id:
        return "get cluster", path
    return "other", f"{call.subscription}/{cluster.region}"
