"""The campaign's judge must be able to fail."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from apps.operations.runner import IN_DOUBT
from apps.simulator.app import LoggedRequest
from benchmarks.faults.actions import START
from benchmarks.faults.invariants import Evidence, violations

NOW = datetime(2027, 1, 4, 9, tzinfo=UTC)
RUN = "/fleets/shop/updateruns/spring"
WRITE = LoggedRequest(NOW, "POST", f"{RUN}/start", {}, {}, {}, 200, True, False)


def ended(state, error=""):
    return {
        "operations": [{"kind": "run.start", "resource_id": RUN, "state": state, "error": error}],
        "audit": [
            {"action": each, "resource_id": RUN} for each in ("run.start", f"run.start.{state}")
        ],
    }


SOUND = Evidence(START, NOW, [WRITE], **ended("done"), in_azure=[RUN], listed=[RUN], lag=59)
REFUSED = {"requests": [replace(WRITE, status=403, applied=False)], "excuses": ["Authorization"]}


@pytest.mark.parametrize(
    "changes",
    [
        {},
        REFUSED | ended("failed", "AuthorizationFailed"),
        ended("failed", f"It was deleted. {IN_DOUBT}")
        | {"deed": "deletes", "excuses": ["deleted"]},
    ],
)
def test_a_true_account_passes(changes):
    assert violations(replace(SOUND, **changes)) == []


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"requests": [WRITE, WRITE]}, "applied twice"),
        ({"operations": []}, "lost"),
        (ended("pending"), "lost"),
        (REFUSED, "done though not applied"),
        (ended("failed", IN_DOUBT), "failed though applied"),
        (ended("failed", "Deleted.") | {"deed": "deletes"}, "failed though applied"),
        (REFUSED | ended("failed", "The run is frozen."), "failed for no true reason"),
        ({"permitted_at": NOW + timedelta(seconds=1)}, "applied without approval"),
        ({"requests": [WRITE, replace(WRITE, method="DELETE", path=RUN)]}, "never asked for"),
        ({"deed": "re-creates", "in_azure": []}, "wrongly removed from Azure"),
        ({"listed": []}, "wrongly removed from fleetweb"),
        ({"audit": SOUND.audit[:1]}, "audit"),
        ({"audit": [*SOUND.audit, SOUND.audit[1]]}, "audit"),
        ({"lag": 61}, "late"),
    ],
)
def test_each_violation_is_seen(changes, verdict):
    [found] = violations(replace(SOUND, **changes))

    assert found.startswith(verdict)
