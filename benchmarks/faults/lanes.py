"""One trial's own subscription and small fleet, and what has happened to them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from werkzeug.test import Client

from apps.simulator.faults import Fault
from apps.simulator.wire import PREVIEW_API, Document
from benchmarks.faults.sites import Site
from benchmarks.faults.traps import TrappedSimulator

TARGET = "1.36.3"
GATE = {"type": "Approval"}
STAGES = [
    {"name": "canary", "groups": [{"name": "canary"}]},
    {"name": "prod", "beforeGates": [GATE], "groups": [{"name": "prod"}]},
]
NEVER = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Action:
    """Something that a user asks for, and the write that it must lead to."""

    kind: str
    method: str
    path: str
    ask: Callable[[Lane], object]
    given: Callable[[Lane], object] = lambda lane: None
    variant: str = ""
    # A pattern for the writes that prepare the main one.
    also: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.variant}".strip()


@dataclass(eq=False)
class Lane:
    site: Site
    azure: TrappedSimulator
    action: Action
    number: int
    round: int
    # Our IDs, by lower-case resource ID.
    ids: dict[str, int] = field(default_factory=dict)
    permitted_at: datetime = NEVER
    armed: list[tuple[str, Fault]] = field(default_factory=list)
    blows: list[str] = field(default_factory=list)
    # Patterns for the reasons that would be true if the action failed.
    excuses: list[str] = field(default_factory=list)
    # What a colleague did to the run.
    deed: str = ""
    troubled_at: float = 0

    def __post_init__(self) -> None:
        self.subscription = f"{self.number:08d}-1111-4111-8111-111111111111"
        self.group, self.region = f"round-{self.round}", f"region{self.round}"
        self.scope = f"/subscriptions/{self.subscription}/resourcegroups/{self.group}/"
        self.place = {
            "subscription": self.subscription,
            "resource_group": self.group,
            "region": self.region,
        }

    def build(self) -> None:
        self.fleet = self.azure.add_fleet("shop", **self.place)
        self.run = f"{self.fleet}/updateRuns/spring"
        self.canary, self.prod, self.spare = (
            self.azure.add_cluster(name, duration=timedelta(seconds=15), **self.place)
            for name in ("canary", "prod", "spare")
        )
        self.azure.add_member(self.fleet, self.canary, "canary")
        self.azure.add_member(self.fleet, self.prod, "prod")
        self.remember(f"{self.fleet}/updateRuns")
        self.action.given(self)

    def remember(self, path: str) -> None:
        """Have the present answer served again as a stale one, later."""
        Client(self.azure).get(f"{path}?api-version={PREVIEW_API}")

    def holds(self, resource_id: str) -> bool:
        return resource_id.lower().startswith(self.scope)

    def id_of(self, ending: str) -> int:
        [found] = (pk for key, pk in self.ids.items() if key.endswith(ending.lower()))
        return found

    def ask(self, method: str, path: str, **body: Any) -> Document:
        """The call that permits the write."""
        self.permitted_at = datetime.now(UTC)
        return self.site.call(method, path, **body)

    def fail(self, name: str, method: str, path: str, **how: Any) -> Fault:
        fault = self.azure.fail(method, f"^/subscriptions/{self.subscription}/.*({path})", **how)
        self.armed.append((name, fault))
        return fault

    def struck(self) -> list[str]:
        return self.blows + [name for name, fault in self.armed if fault.strikes]
