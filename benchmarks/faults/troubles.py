"""What can go wrong in a lane. Each is armed just before the user acts."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event, Timer
from typing import Any

from apps.simulator.wire import ArmError
from benchmarks.faults import sites
from benchmarks.faults.actions import saved
from benchmarks.faults.lanes import STAGES, Lane
from benchmarks.faults.traps import DURING, Trap

Trouble = Callable[[Lane], object]

# fleetweb gives up on an answer after 25 s.
TIME_OUT, LONGEST_HOLD = 27, 23
DENIED_SECONDS = 20
EITHER_WAY = {
    "429": {"status": 429, "seconds": 3},
    "expired token": {"status": 401},
    "malformed reply": {"kind": "malformed"},
}
ON_WRITE: dict[str, dict[str, Any]] = EITHER_WAY | {
    "412": {"status": 412},
    "500 before acting": {"status": 500},
    "500 after acting": {"status": 500, "after": True},
    "connection dropped before acting": {"kind": "drop"},
    "connection dropped after acting": {"kind": "drop", "after": True},
    "time-out before acting": {"kind": "hang", "seconds": TIME_OUT},
    "time-out after acting": {"kind": "hang", "seconds": TIME_OUT, "after": True},
}
ON_READ: dict[str, dict[str, Any]] = EITHER_WAY | {
    "500": {"status": 500},
    "connection dropped": {"kind": "drop"},
    "time-out": {"kind": "hang", "seconds": TIME_OUT},
    "stale reply": {"kind": "stale"},
    "listing fails on page two": {"status": 500, "later_pages": True},
}
# What a colleague can do to the run, and the reasons for a failure that are then true.
DEEDS = {
    "stops": "Stopp",
    "edits": "changed|edited|not what was confirmed",
    "deletes": "deleted|not in Azure|NotFound",
    "re-creates": "re-created|replaced|not what was confirmed|not in Azure|NotFound",
}


def on_write(name: str) -> Trouble:
    def arm(lane: Lane) -> None:
        lane.fail(f"write: {name}", lane.action.method, lane.action.path, **ON_WRITE[name])
        if name == "412":
            lane.excuses.append("PreconditionFailed")

    return arm


def on_read(name: str, nth: int) -> Trouble:
    def arm(lane: Lane) -> None:
        how = ON_READ[name]
        if "later_pages" in how:
            lane.fail(f"read: {name}", "GET", "", **how)
            for number in range(3):  # Enough for two pages.
                lane.azure.add_run(lane.fleet, f"idle-{number}")
        else:
            lane.fail(f"read: {name}", "GET", "", nth=nth, **how)

    return arm


def denied(lane: Lane) -> None:
    fault = lane.fail("403 on one subscription", "*", "", status=403, times=None)
    lane.excuses.append("AuthorizationFailed")
    Timer(DENIED_SECONDS, lambda: setattr(fault, "times", fault.strikes)).start()


def colleague(deed: str, phase: str) -> Trouble:
    def arm(lane: Lane) -> None:
        def act() -> None:
            with lane.azure.present(), suppress(ArmError):  # Not every deed is possible.
                if lane.azure.traps.pop(lane.subscription, None):
                    _do(deed, lane)
                    lane.deed, lane.troubled_at = deed, time.monotonic()
                    lane.blows.append(f"a colleague {deed} the run")
                    lane.excuses.append(DEEDS[deed])

        _set_trap(lane, phase, act, cuts=phase == DURING)

    return arm


def _do(deed: str, lane: Lane) -> None:
    azure = lane.azure
    if deed == "stops":
        azure.stop(lane.run)
    elif deed == "edits":
        azure.edit(lane.run, strategy={"stages": STAGES[1:]})
    elif deed == "deletes":
        azure.get(lane.run)  # Deleting what is not there would pass.
        azure.delete(lane.run)
    else:
        azure.delete(lane.run)
        saved(lane)


@dataclass(eq=False)
class Catch:
    lane: Lane
    phase: str
    at: float = field(default_factory=time.monotonic)
    released: Event = field(default_factory=Event)


class Ambush:
    """Holds the lanes' requests at the wanted moment, so that one blow strikes them all."""

    def __init__(self, site: sites.Site, blow: str) -> None:
        self.site, self.blow, self.count = site, blow, 0
        self._caught: dict[Lane, Catch] = {}

    def at(self, phase: str) -> Trouble:
        def arm(lane: Lane) -> None:
            def hold() -> None:
                self._caught.setdefault(lane, Catch(lane, phase)).released.wait(LONGEST_HOLD)

            kills = self.blow in {sites.KILL_EMBEDDED, sites.KILL_WORKERS}
            _set_trap(lane, phase, hold, cuts=kills)

        return arm

    def strike_if_ready(self) -> None:
        ages = [time.monotonic() - each.at for each in self._waiting()]
        if not ages or (min(ages) < 3 and max(ages) < 12):  # More may be about to arrive.
            return
        with self.site.struck(self.blow):
            self.count += 1
            for catch in self._waiting():
                if time.monotonic() < catch.at + LONGEST_HOLD:
                    catch.lane.blows.append(f"{self.blow}, {catch.phase} the write")
                catch.lane.azure.traps.pop(catch.lane.subscription, None)
                catch.released.set()

    def _waiting(self) -> list[Catch]:
        return [each for each in list(self._caught.values()) if not each.released.is_set()]


def _set_trap(lane: Lane, phase: str, spring: Callable[[], object], *, cuts: bool) -> None:
    action = lane.action
    lane.azure.traps[lane.subscription] = Trap(action.method, action.path, phase, spring, cuts)
