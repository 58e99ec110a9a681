"""A simulated fleet on a clock of its own, read over WSGI and parsed as fleetweb parses Azure."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any

from werkzeug.test import Client

from apps.planning import readiness
from apps.planning.catalogue import Catalogue
from apps.planning.documents import Document, dig
from apps.planning.estate import Cluster, Member
from apps.planning.ids import ResourceId
from apps.planning.paths import Region, region_of
from apps.planning.progress import ENDED, PENDING, Progress, Upgrade
from apps.planning.readiness import Evidence, FetchRecord, Situation
from apps.planning.readiness.sources import INSIGHTS
from apps.planning.strategy import APPROVAL
from apps.planning.windows import Window
from apps.simulator.app import Simulator

API = {"api-version": "2026-06-02-preview"}
AKS = "providers/Microsoft.ContainerService"
STEP = timedelta(minutes=20)  # Also the quickest approval.


class Rehearsal:
    def __init__(self, now: datetime, **options: Any) -> None:
        self.now = now
        self.azure = Simulator(lambda: self.now, page_size=1000, **options)
        self.fleet = self.azure.add_fleet()
        self._client = Client(self.azure)

    def members(self) -> list[Member]:
        return [
            Member(
                each["name"],
                each["properties"]["clusterResourceId"].lower(),
                dig(each, "properties", "group", default=""),
            )
            for each in self._list(f"{self.fleet}/members")
        ]

    def clusters(self) -> dict[str, Cluster]:
        subscription = ResourceId(self.fleet).subscription
        found = (
            Cluster.of_aks(each, dict(self._windows(each["id"])))
            for each in self._list(f"/subscriptions/{subscription}/{AKS}/managedClusters")
        )
        return {cluster.key: cluster for cluster in found}

    def catalogues(self, clusters: dict[str, Cluster]) -> dict[Region, Catalogue]:
        path = f"/subscriptions/{{}}/{AKS}/locations/{{}}/kubernetesVersions"
        regions = {region_of(cluster) for cluster in clusters.values()}
        return {region: Catalogue.parse(self._send(path.format(*region))) for region in regions}

    def evidence(self, situation: Situation) -> Evidence:
        needs = readiness.needs(situation)
        for key in needs[INSIGHTS]:
            version = situation.upgrade.version or situation.clusters[key].version
            request = {"upgradeType": "ControlPlaneAndAgentPools"}
            request["targetKubernetesVersion"] = str(version)
            self._send(f"{key}/generateUpgradeInsights", "POST", request)
        records = [
            FetchRecord(source, key, source.fetch(self, key), self.now)
            for source, keys in needs.items()
            for key in keys
        ]
        return Evidence.from_records(records, self.now)

    def fetch(self, path: str, **query: str) -> Document:
        return self._send(path)

    def list_all(self, path: str, **query: str) -> list[Document]:
        return self._list(path)

    def upgrade(self, run: str) -> Upgrade:
        return Upgrade.parse(self._send(run)["properties"])

    def progress(self, run: str) -> Progress:
        return Progress.parse(self._send(run)["properties"])

    def play(self, run: str, approval: Callable[[], timedelta], patience: timedelta) -> Progress:
        """Start the run, and approve each gate after a delay, until it ends or patience does."""
        self._send(f"{run}/start", "POST")
        give_up = self.now + patience
        due: dict[str, datetime] = {}
        seen: list[str] = []
        while self.now < give_up and self.azure.run(run).state not in ENDED:
            if (waiting := self.azure.pending_gates(run)) != seen:
                seen = waiting
                for gate in self.progress(run).gates():
                    opened = gate.status.started_at if gate.status.state == PENDING else None
                    if opened and gate.gate.type == APPROVAL and gate.key not in due:
                        due[gate.key] = opened + STEP + approval()
            self.now = max(self.now, min([self.now + STEP, *due.values()]))
            for key in [key for key in due if due[key] <= self.now]:
                self._send(key, "PATCH", {"properties": {"state": "Completed"}})
                del due[key]
        return self.progress(run)

    def _windows(self, cluster: str) -> Iterator[tuple[str, Window]]:
        for each in self._list(f"{cluster}/maintenanceConfigurations"):
            yield each["name"].lower(), Window.parse(each["properties"])

    def _list(self, path: str) -> list[Document]:
        return list(self._send(path)["value"])

    def _send(self, path: str, method: str = "GET", body: Document | None = None) -> Document:
        response = self._client.open(path, method=method, query_string=API, json=body)
        if response.status_code >= 400:
            raise RuntimeError(f"{method} {path}: {response.text}")
        return dict(response.json or {})
