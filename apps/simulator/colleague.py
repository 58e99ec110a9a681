"""Someone other than the client, looking at Azure and acting in it.

These calls are never logged, throttled or faulted, and take effect at once.
"""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from threading import RLock
from typing import Any

from apps.simulator import profiles
from apps.simulator.catalogue import Release, version_of
from apps.simulator.clusters import Cluster
from apps.simulator.engine import reconsider_runs
from apps.simulator.routes import dispatch
from apps.simulator.routes.calls import Call
from apps.simulator.state import Azure, Options
from apps.simulator.steps import Run
from apps.simulator.wire import Document, compact

COLLEAGUE = "sam.lindqvist@example.com"


class Colleague:
    def __init__(self, clock: Callable[[], datetime], options: Options) -> None:
        self.clock, self.options = clock, options
        self._azure = Azure(clock(), options)
        self._lock = RLock()

    @contextmanager
    def present(self) -> Iterator[Azure]:
        """Exclusive access to the state, caught up with the clock."""
        with self._lock:
            self._azure.timeline.catch_up(self.clock())
            yield self._azure

    def call(self, method: str, path: str, body: Document | None = None) -> Document:
        """Make any request of the API. A refusal raises ArmError."""
        with self.present() as azure:
            sent = json.loads(json.dumps(body or {}))
            reply = dispatch(Call(azure, method, path, sent, author=COLLEAGUE, instant=True))
            received: Document = json.loads(json.dumps(reply.body or {}))
            return received

    def cluster(self, cluster_id: str) -> Cluster:
        with self.present() as azure:
            return azure.clusters[cluster_id.lower()]

    def change_cluster(self, cluster_id: str, **traits: Any) -> None:
        with self.present() as azure:
            key = cluster_id.lower()
            cluster = azure.clusters.get(key) or azure.nexus_clusters[key]
            for trait, value in traits.items():
                setattr(cluster, trait, version_of(value) if trait == "version" else value)

    def start(self, run: str, *, approve_after: timedelta | None = None) -> None:
        """With `approve_after`, someone approves each gate that long after it is reached."""
        with self.present():
            self.run(run).approve_after = approve_after
            self.call("POST", f"{run}/start")

    def stop(self, run: str) -> None:
        self.call("POST", f"{run}/stop")

    def skip(self, run: str, name: str, kind: str = "Member") -> None:
        self.call("POST", f"{run}/skip", {"targets": [{"type": kind, "name": name}]})

    def approve(self, run: str) -> None:
        """Approve every gate that the run is waiting at."""
        for gate in self.pending_gates(run):
            self.call("PATCH", gate, {"properties": {"state": "Completed"}})

    def edit(self, resource_id: str, **properties: Any) -> None:
        document = self.get(resource_id)
        current = document["properties"]
        if current.get("updateStrategyId"):
            # A run shows both, but accepts only one.
            current.pop("updateStrategyId" if "strategy" in properties else "strategy", None)
        self.call("PUT", resource_id, {**document, "properties": current | properties})

    def delete(self, resource_id: str) -> None:
        with self.present() as azure:
            key = resource_id.lower()
            if not (azure.clusters.pop(key, None) or azure.nexus_clusters.pop(key, None)):
                self.call("DELETE", resource_id)

    def recreate(self, resource_id: str) -> None:
        """Delete a member, strategy, profile or run, and create it anew from the same body."""
        with self.present():
            properties = self.get(resource_id)["properties"]
            if properties.get("updateStrategyId"):
                properties.pop("strategy", None)
            self.delete(resource_id)
            self._put(resource_id, **properties)

    def release(
        self, version: str, *, regions: Collection[str] | None = None, preview: bool = False
    ) -> None:
        """Offer a version, in `regions` only if given. Profiles fire when it is new."""
        released = version_of(version)
        with self.present() as azure:
            known = azure.catalogue.versions.get(released)
            azure.catalogue.versions[released] = Release(regions, preview)
            if not known or known.preview:
                profiles.fire(azure, released)
            reconsider_runs(azure)

    def release_image(self, *, regions: Collection[str] | None = None) -> None:
        with self.present() as azure:
            azure.catalogue.extra_images[azure.now.date()] = Release(regions)
            profiles.fire(azure, None)
            reconsider_runs(azure)

    def get(self, resource_id: str) -> Document:
        return self.call("GET", resource_id)

    def run(self, run_id: str) -> Run:
        fleet, _, name = run_id.lower().rsplit("/", 2)
        with self.present() as azure:
            return azure.fleets[fleet].runs[name]

    def member_states(self, run: str) -> dict[str, str]:
        with self.present():
            return {member.name: member.state for member in self.run(run).members()}

    def pending_gates(self, run: str) -> list[str]:
        with self.present():
            gates = self.run(run).gates()
            return [gate.resource.id for gate in gates if gate.resource and not gate.is_over]

    def _put(self, resource_id: str, **properties: Any) -> str:
        self.call("PUT", resource_id, {"properties": compact(**properties)})
        return resource_id
