"""One AKS cluster's upgrade: what is due, what refuses it, and the work itself."""

from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from apps.planning.versions import NodeImage, Version
from apps.simulator.capacity import Needs, needs_of
from apps.simulator.catalogue import (
    LAST_LINE_FOR_OS,
    MAX_SKEW,
    image_family,
    image_name,
    version_of,
)
from apps.simulator.clusters import AT_REST, FAILURE_STATES, Cluster, Pool
from apps.simulator.state import Azure
from apps.simulator.steps import Target
from apps.simulator.wire import Document, problem

CONTROL_PLANE_SHARE = 0.25
IMAGE_LIFETIME = timedelta(days=90)
SURGE_FALLS_BACK_FROM = Version(1, 35)

Done = Callable[[Document | None], None]


class Upgrade:
    def __init__(self, azure: Azure, cluster: Cluster, target: Target) -> None:
        self.azure, self.cluster, self.target = azure, cluster, target
        self.version = target.version or cluster.version
        self.moves_control_plane = cluster.version < self.version
        self.image_day = azure.catalogue.newest_image_day(cluster.region, azure.now.date())
        # Sending the reported version again retries a failed cluster.
        self.is_retry = cluster.state in FAILURE_STATES and cluster.version == target.version
        self.in_scope = [pool for pool in cluster.pools if self._is_in_scope(pool)]
        self.pools = [pool for pool in self.in_scope if self._is_due(pool)]
        self.forced = cluster.is_forced(azure.now)

    def reason_to_skip(self) -> str | None:
        for pool in self.in_scope if self.target.selection == "Consistent" else ():
            if not pool.flex_nodes and not self._image_for(pool):
                return f'No consistent node image was selected for agent pool "{pool.name}".'
        if self.moves_control_plane or self.is_retry or self.pools:
            return None
        what = "Kubernetes version" if self.target.version else "node image version"
        return f'Cluster "{self.cluster.name}" is already at or ahead of the target {what}.'

    def note(self) -> str | None:
        current = [f'"{pool.name}"' for pool in self.in_scope if pool not in self.pools]
        if not current:
            return None
        return f"Skipped upgrade of agent pool(s) already at the target: {', '.join(current)}."

    def missing_from_region(self) -> Document | None:
        region = self.cluster.region
        if self.moves_control_plane and not self.azure.catalogue.offers(self.version, region):
            return problem(
                "KubernetesVersionNotAvailable",
                f'target Kubernetes version "{self.version}" is not available in region "{region}"',
            )
        for image in self._pinned_images():
            if image.published and image.published > self.image_day:
                return problem(
                    "NodeImageVersionNotAvailable",
                    f'target node image version "{image}" is not available in region "{region}"',
                )
        return None

    def refusal(self) -> Document | None:
        cluster = self.cluster
        if cluster.stopped:
            return problem(
                "OperationNotAllowed",
                f"Managed cluster {cluster.name} is in the Stopped power state. Start it first.",
            )
        if cluster.state not in AT_REST:
            return problem(
                "OperationNotAllowed",
                f"Another operation ({cluster.state}) is in progress on cluster {cluster.name}.",
            )
        return self._unsupported() or self._illegal_version() or self._illegal_pools()

    def start(self, done: Done) -> None:
        noise = self.azure.noise.lognormvariate(0, self.azure.options.noise)
        duration = self.cluster.duration * noise
        control_plane = duration * CONTROL_PLANE_SHARE
        self.cluster.state = "Upgrading"
        if self.moves_control_plane:
            self.cluster.version, self.cluster.requested_version = self.version, str(self.version)
        # A version upgrade reports its target for every pool from the first reply on.
        for pool in self.pools if self.target.version else ():
            self._report_target(pool)
        self.azure.timeline.after(
            control_plane * self.moves_control_plane,
            partial(self._control_plane_done, duration - control_plane, done),
        )

    def _control_plane_done(self, time_for_all_pools: timedelta, done: Done) -> None:
        share = len(self.pools) / max(1, len(self.cluster.pools))
        self._next_pool(self.pools, time_for_all_pools * share, done)

    def _next_pool(self, pools: list[Pool], time_left: timedelta, done: Done) -> None:
        if not pools:
            return self._end(None, done)
        pool, capacity = pools[0], self.azure.capacity
        surge = self._surge(pool)
        self._report_target(pool)
        if shortage := capacity.shortage(surge):
            return self._end(shortage, done)
        capacity.held.update(surge)
        took = time_left / len(pools)

        def pool_done() -> None:
            capacity.held.subtract(surge)
            if (self.cluster.drain_failure or self.cluster.blocking_budget) and not self.forced:
                return self._end(_drain_failure(pool), done)
            pool.state = "Succeeded"
            return self._next_pool(pools[1:], time_left - took, done)

        return self.azure.timeline.after(took, pool_done)

    def _report_target(self, pool: Pool) -> None:
        """Show the target on `pool` before any node runs it. A failure does not revert it."""
        pool.state = "Upgrading" if self.target.version else "UpgradingNodeImageVersion"
        if pool.name in self.cluster.stuck_pools:
            return
        pool.version = str(self._version_for(pool))
        if image := self._image_for(pool):
            pool.image, pool.snapshot = image.name, None

    def _end(self, error: Document | None, done: Done) -> None:
        for pool in self.pools:
            if pool.state.startswith("Upgrading"):
                pool.state = "Failed"
        self.cluster.state = "Failed" if error else "Succeeded"
        done(error)

    def _surge(self, pool: Pool) -> Needs:
        """The largest surge that fits, or else the smallest that AKS would try."""
        if pool.blue_green:
            return needs_of(self.cluster, pool, pool.surge)
        sizes = [pool.surge]
        if self._version_for(pool) >= SURGE_FALLS_BACK_FROM:
            sizes.append(min(1, pool.surge))
        if pool.max_unavailable not in ("0", "0%"):
            sizes.append(0)
        needs: Needs = Counter()
        for size in sizes:
            needs = +needs_of(self.cluster, pool, size)
            if not self.azure.capacity.shortage(needs):
                break
        return needs

    def _version_for(self, pool: Pool) -> Version:
        return self.target.version or version_of(pool.version)

    def _image_for(self, pool: Pool) -> NodeImage | None:
        version = self._version_for(pool)
        if pool.flex_nodes or (pool.snapshot and self.target.images is None):
            return None
        if self.target.images is None:
            return NodeImage.parse(image_name(pool.os_sku, version, self.image_day))
        return self.target.images.get(image_family(pool.os_sku, version))

    def _pinned_images(self) -> list[NodeImage]:
        pinned = self.pools if self.target.images else []
        return [image for pool in pinned if (image := self._image_for(pool))]

    def _is_in_scope(self, pool: Pool) -> bool:
        if self.target.type == "ControlPlaneOnly" or pool.machines:
            return False
        return not (pool.flex_nodes and self.target.type == "NodeImageOnly")

    def _is_due(self, pool: Pool) -> bool:
        current, wanted = version_of(pool.version), self._version_for(pool)
        if current != wanted:
            return current < wanted
        if pool.state in FAILURE_STATES:
            return True
        running, image = NodeImage.parse(pool.image), self._image_for(pool)
        return image is not None and (running is None or running.release < image.release)

    def _unsupported(self) -> Document | None:
        control_plane_only = self.target.type == "ControlPlaneOnly"
        provisions_nodes = self.cluster.node_auto_provisioning and not self.cluster.automatic
        if provisions_nodes and not control_plane_only:
            message = "Node auto-provisioning supports control plane upgrades only."
        elif self.cluster.upgrade_channel != "none" and control_plane_only:
            message = (
                "A cluster with an auto-upgrade channel cannot upgrade its control plane only."
            )
        else:
            return None
        return problem("OperationNotAllowed", message)

    def _illegal_version(self) -> Document | None:
        cluster, catalogue, version = self.cluster, self.azure.catalogue, self.version
        if not self.moves_control_plane:
            return None
        if not cluster.lts and catalogue.needs_lts(version):
            return problem(
                "K8sVersionNotSupported",
                f"Version {version} is available only with Long-Term Support (LTS), which needs "
                "the Premium tier and the AKSLongTermSupport plan.",
            )
        minors = version.minor - cluster.version.minor
        recovery_needs_pools = minors > 1 and not cluster.lts and self.target.type != "Full"
        furthest = catalogue.furthest_minor(cluster.version, lts=cluster.lts)
        if version.minor > furthest or recovery_needs_pools:
            return problem(
                "OperationNotAllowed",
                f"Upgrading from {cluster.version} to {version} is not allowed: "
                "minor versions cannot be skipped.",
            )
        if minors and cluster.removed_api and not self.forced:
            return problem(
                "ValidationError",
                "UpgradeBlockedOnDeprecatedAPIUsage: the control plane upgrade is blocked by "
                f"recent use of a Kubernetes API that is removed in {version.line}.",
            )
        return None

    def _illegal_pools(self) -> Document | None:
        for pool in self.cluster.pools if self.target.type == "ControlPlaneOnly" else ():
            if self.version.minor - version_of(pool.version).minor > MAX_SKEW:
                return problem(
                    "NodePoolMcVersionIncompatible",
                    f"Node pool {pool.name} on {pool.version} would be more than {MAX_SKEW} minor "
                    f"versions behind control plane version {self.version}.",
                )
        for pool in self.pools:
            line = self._version_for(pool).line
            if line > LAST_LINE_FOR_OS.get(pool.os_sku, line):
                return problem(
                    "InvalidOSSKU",
                    f"OS SKU {pool.os_sku} of node pool {pool.name} is not supported on {line}.",
                )
        for image in self._pinned_images():
            if image.published and self.azure.now.date() - image.published > IMAGE_LIFETIME:
                return problem(
                    "NodeImageVersionExpired",
                    f'Node image version "{image}" is more than {IMAGE_LIFETIME.days} days old.',
                )
        return None


def _drain_failure(pool: Pool) -> Document:
    return problem(
        "UpgradeFailed",
        f"Drain node aks-{pool.name}-31415926-vmss000001 failed when evicting pod ledger-0 failed "
        "with Too Many Requests error. This is often caused by a restrictive Pod Disruption "
        "Budget (PDB) policy. Original error: Cannot evict pod as it would violate the pod's "
        "disruption budget. PDB debug info: payments/ledger-0 blocked by pdb ledger.",
    )
