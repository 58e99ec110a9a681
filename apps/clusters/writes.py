"""The steps that change windows and upgrade Nexus clusters, each checked against a new read."""

from datetime import datetime, timedelta

from django.utils import timezone

from apps.clusters import nexus, refresh, upgrades
from apps.clusters.models import Cluster
from apps.gateway.azure import Reply, Write
from apps.gateway.errors import Changed, Rejected
from apps.operations.registry import NotYet, Step
from apps.operations.steps import holds
from apps.planning import window_start, wording
from apps.planning.documents import Document
from apps.planning.errors import Refused
from apps.planning.nexus import FAILURES, Nexus
from apps.planning.versions import Version
from apps.planning.windows import Window

GONE = "The cluster was deleted in Azure meanwhile."
# Twice the time that Nexus gives a node to drain.
STALL = timedelta(hours=1)
WINDOW_RECHECK_SECONDS = 900


class ChangeWindow(Step):
    """Payload: `cluster`, and the properties `before` and `after`, null for no window."""

    def prepare(self) -> Write | None:
        current, wanted = self._read(), self.payload["after"]
        if self._is_wanted(current):
            return None
        if current != self.payload["before"]:
            raise Refused(
                "Not changed, because someone changed this window in Azure meanwhile. "
                "Look at it again."
            )
        if wanted is None:
            return Write("delete", self.resource)
        now = timezone.now()
        opening = window_start.find_dropped_opening(wanted, now)
        if opening and current and opening == Window.parse(current).next_opening(now):
            # The edit leaves this opening unchanged, so it loses nothing by waiting.
            raise NotYet(
                min((opening.end - now).total_seconds(), WINDOW_RECHECK_SECONDS),
                "AKS rejects a past start date, and a new one would drop the opening that ends on "
                f"{wording.when(opening.end, now)}. This change will be sent by then.",
            )
        properties = window_start.rebase_start_date(wanted, now)
        return Write("put", self.resource, {"properties": properties}, create=current is None)

    def took_effect(self) -> bool:
        return self._is_wanted(self._read())

    def _is_wanted(self, current: Document | None) -> bool:
        wanted = self.payload["after"]
        if current is None or wanted is None:
            return current is wanted
        return holds(
            current, window_start.replace_start_date(wanted, None)
        ) and window_start.has_equivalent_start_date(current, wanted, timezone.now())

    def _read(self) -> Document | None:
        cluster = Cluster.objects.only("resource_id").get(pk=self.payload["cluster"])
        if (found := refresh.windows_of(cluster)) is None:
            raise Refused(GONE)
        return found.get(self.resource.name.lower())


class NexusStep(Step):
    """Payload: `cluster`, and the versions `from` and `to`."""

    @property
    def target(self) -> Version:
        return upgrades.target_of(self.operation)

    def read(self) -> tuple[Nexus, str]:
        if (document := nexus.read(self.resource)) is None:
            raise Refused(GONE)
        return Nexus.parse(document), document.get("eTag") or ""


class RequestUpgrade(NexusStep):
    def prepare(self) -> Write | None:
        cluster, etag = self.read()
        if refusal := cluster.why_not_upgrade(self.target):
            raise Refused(f"Not upgraded by fleetweb. {refusal}")
        if str(cluster.version or "") != self.payload["from"]:
            raise Refused(f"Not upgraded: someone took the cluster to {cluster.version} meanwhile.")
        self.operation.seen = _marks(cluster, etag)
        body = {"properties": {"kubernetesVersion": str(self.target)}}
        # With the version that we checked, a second try cannot upgrade it twice.
        return Write("patch", self.resource, body, etag)

    def took_effect(self) -> bool:
        cluster, etag = self.read()
        # After a failed upgrade, the target was the requested version already.
        return cluster.requested == self.target and _marks(cluster, etag) != self.operation.seen

    def answered(self, reply: Reply) -> None:
        nexus.follow(self.resource)

    def starts_over_after(self, error: Rejected) -> bool:
        return isinstance(error, Changed)


class FollowNodes(NexusStep):
    """Writes nothing. Azure's word that it has finished does not show that the nodes arrived."""

    writes = False

    def prepare(self) -> Write | None:
        try:
            cluster, _ = self.read()
        except Rejected as error:
            raise NotYet(15, f"Sent, but fleetweb cannot check the nodes. {error}") from error
        if cluster.reached(self.target):
            return None
        progress = cluster.progress(self.target)
        if cluster.requested != self.target:
            raise Refused(f"Someone asked Azure for {cluster.requested} meanwhile. {progress}")
        says = f"Azure shows the cluster as {cluster.state or 'unknown'}. {cluster.message}".strip()
        if cluster.provisioning in FAILURES:
            raise Refused(f"The upgrade failed. {progress} {says}")
        if self._still_for(progress, busy=cluster.busy) > STALL:
            raise Refused(f"Nothing has moved for {wording.duration(STALL)}. {progress} {says}")
        raise NotYet(5, progress)

    def took_effect(self) -> bool:
        return True

    def _still_for(self, progress: str, *, busy: bool) -> timedelta:
        now = timezone.now()
        if busy or self.operation.seen.get("progress") != progress:
            self.operation.hold(seen={"progress": progress, "at": now.isoformat()})
        return now - datetime.fromisoformat(self.operation.seen["at"])


def _marks(cluster: Nexus, etag: str) -> Document:
    return {"etag": etag, "requested": str(cluster.requested), "state": cluster.provisioning}
