"""Running the health checks that ask something outside fleetweb."""

import json
from datetime import datetime, timedelta

from django.utils import timezone

from apps.approvals.models import Check
from apps.outbound import http
from apps.outbound.errors import OutboundError
from apps.planning import health, wording
from apps.planning.health import INCONCLUSIVE, Result

STEPS = 20


def run(check: Check, *, since: datetime | None = None) -> Result:
    """A period must lie wholly after `since`, or it would judge the clusters before the upgrade."""
    now, period = timezone.now(), timedelta(minutes=check.period_minutes)
    if check.kind == Check.Kind.PROMETHEUS and since and now < since + period:
        return Result(
            INCONCLUSIVE, f"Watching for another {wording.duration(since + period - now)}."
        )
    try:
        headers = {"Authorization": check.authorization.reveal()} if check.authorization else {}
        if check.kind == Check.Kind.HTTP:
            answer = http.request("GET", check.url.reveal(), headers=headers)
            return health.judge_probe(answer.status, answer.text, check.expected_text)
        query = {
            "query": check.query,
            "start": str((now - period).timestamp()),
            "end": str(now.timestamp()),
            "step": str(period.total_seconds() / STEPS),
        }
        url = f"{check.url.reveal().rstrip('/')}/api/v1/query_range"
        answer = http.request("GET", url, headers=headers, params=query)
        if answer.status != 200:
            return Result(INCONCLUSIVE, f"Prometheus answered {answer.status}.")
        return health.judge_series(
            json.loads(answer.text), check.comparison, check.threshold or 0, STEPS
        )
    except OutboundError as error:
        return Result(INCONCLUSIVE, str(error))
    except ValueError, RecursionError:
        return Result(INCONCLUSIVE, "The answer is not JSON.")
