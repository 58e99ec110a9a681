"""What an auto-upgrade profile aims at, and what keeps its fleet from getting there."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from apps.planning import wording
from apps.planning.catalogue import Catalogue
from apps.planning.documents import Document, dig
from apps.planning.errors import Invalid
from apps.planning.estate import Cluster, Pool
from apps.planning.progress import CONSISTENT, FULL, LATEST, NODE_IMAGE_ONLY, Upgrade
from apps.planning.reached import list_covered_pools, list_gaps
from apps.planning.versions import Version

STABLE, RAPID, TARGET = "Stable", "Rapid", "TargetKubernetesVersion"
NODE_IMAGE, SECURITY_PATCH = "NodeImage", "SecurityPatch"
CHANNELS = (STABLE, RAPID, TARGET, NODE_IMAGE, SECURITY_PATCH)
IMAGE_SELECTIONS = (CONSISTENT, LATEST)
# Images come weekly for Linux and monthly for Windows, and take two weeks to reach every region.
LINUX_IMAGE_LIFE, WINDOWS_IMAGE_LIFE = timedelta(days=21), timedelta(days=45)


@dataclass(frozen=True, slots=True)
class Policy:
    """What people choose about a profile, apart from its strategy."""

    channel: str
    target_kubernetes_version: str = ""
    long_term_support: bool = False
    node_image_selection: str = ""
    disabled: bool = False

    @staticmethod
    def of(properties: Document) -> Policy:
        return Policy(
            channel=dig(properties, "channel", default=""),
            target_kubernetes_version=dig(properties, "targetKubernetesVersion", default=""),
            long_term_support=bool(properties.get("longTermSupport")),
            node_image_selection=dig(properties, "nodeImageSelection", "type", default=""),
            disabled=bool(properties.get("disabled")),
        )

    @property
    def upgrade_type(self) -> str:
        return NODE_IMAGE_ONLY if self.channel in {NODE_IMAGE, SECURITY_PATCH} else FULL

    def check(self) -> None:
        problems, line = {}, Version.parse(self.target_kubernetes_version)
        if self.channel == TARGET:
            if not line or str(line.line) != self.target_kubernetes_version:
                problems["target_kubernetes_version"] = "Give a minor version, such as 1.35."
        else:
            for name in ("target_kubernetes_version", "long_term_support"):
                if getattr(self, name):
                    problems[name] = f"Only the {TARGET} channel takes this."
        if self.upgrade_type == NODE_IMAGE_ONLY and self.node_image_selection:
            problems["node_image_selection"] = f"The {self.channel} channel picks its own images."
        if problems:
            raise Invalid(problems)

    def written_into(self, properties: Document) -> Document:
        """Whatever else the properties hold is kept."""
        images = dig(properties, "nodeImageSelection", default={})
        optional = {
            "targetKubernetesVersion": self.target_kubernetes_version,
            "longTermSupport": self.long_term_support,
            "nodeImageSelection": self.node_image_selection
            and {**images, "type": self.node_image_selection},
        }
        merged = {**properties, **optional, "channel": self.channel, "disabled": self.disabled}
        return {name: value for name, value in merged.items() if value or name not in optional}

    def target(self, catalogues: Iterable[Catalogue]) -> Upgrade | None:
        """What a run generated now would do. None if these regions do not tell."""
        if self.upgrade_type == NODE_IMAGE_ONLY:
            return Upgrade(NODE_IMAGE_ONLY)
        releases = [each for found in catalogues for each in found.releases.values()]
        offered = [
            each.version
            for each in releases
            if not each.preview and (self.long_term_support or not each.lts_only)
        ]
        if not offered:
            return None
        newest = max(offered).line
        line = {
            RAPID: newest,
            STABLE: Version(newest.major, newest.minor - 1),
            TARGET: Version.parse(self.target_kubernetes_version),
        }.get(self.channel)
        patches = [each for each in offered if each.line == line]
        return Upgrade(FULL, max(patches)) if patches else None


@dataclass(frozen=True, slots=True)
class Flag:
    code: str
    title: str
    message: str
    members: tuple[str, ...] = ()


NO_STRATEGY = Flag(
    "no_strategy",
    "No strategy",
    "Its runs take every member, one at a time, with no canary, wait or gate. "
    "To give it a strategy, create the profile again.",
)


def serves(run: Upgrade, target: Upgrade) -> bool:
    """Whether a run takes its members at least as far as the target."""
    if target.version is None:
        return run.type in {FULL, NODE_IMAGE_ONLY}
    if run.type != FULL or run.version is None:
        return False
    return run.version >= (target.version.line if run.version.is_alias else target.version)


def rival_channel(cluster: Cluster, upgrade_type: str) -> str:
    """The cluster's own channel that does the same upgrade, if it has one."""
    channel = cluster.upgrade_channel.lower()
    if upgrade_type != NODE_IMAGE_ONLY:
        return f"{channel} upgrade" if channel in {"patch", "stable", "rapid"} else ""
    if cluster.node_os_channel.lower() in {"nodeimage", "securitypatch"}:
        return f"{cluster.node_os_channel} node OS"
    return f"{channel} upgrade" if channel == "node-image" else ""


def flags(
    policy: Policy,
    target: Upgrade | None,
    clusters: Mapping[str, Cluster | None],
    planned: Collection[str],
    today: date,
) -> Iterator[Flag]:
    """`clusters` is by member. `planned` names the members that a run will bring to the target."""
    known = {name: each for name, each in clusters.items() if each and each.version}
    if target is None:
        why = "No region that fleetweb has read offers this channel a version"
        yield Flag("unknown", "Target unknown", f"{why}. An old minor needs long-term support.")
    elif policy.channel == SECURITY_PATCH:
        yield Flag("unknown", "Not checked", "Azure does not show which patches a node has.")
    else:
        late = {name for name in known.keys() - planned if _lags(known[name], target, today)}
        far = {name for name in late if _out_of_reach(known[name], target)}
        goal = target.version or "the newest node images"
        advice = "A profile fires only on a new release, so generate a run to catch up."
        yield from _about(
            late - far, "behind", "Behind, with no run planned", f"short of {goal}. {advice}"
        )
        advice = "Auto-upgrade never skips a minor, so take them there with runs of your own."
        yield from _about(
            far, "out_of_reach", "Too far behind", f"two or more minors below {goal}. {advice}"
        )
    unread = clusters.keys() - known.keys()
    yield from _about(unread, "unknown", "Not all checked", "unreadable, and may be behind.")
    if not policy.disabled:
        racing = {name for name, each in known.items() if rival_channel(each, policy.upgrade_type)}
        risk = "can go first, past every stage and gate. Turn it off on the cluster."
        yield from _about(
            racing, "racing", "Clusters upgrade themselves", f"on an AKS channel that {risk}"
        )


def _about(names: Collection[str], code: str, title: str, predicate: str) -> Iterator[Flag]:
    if names:
        subject = f"{wording.count(len(names), 'member')} {'is' if len(names) == 1 else 'are'}"
        yield Flag(code, title, f"{subject} {predicate}", tuple(sorted(names)))


def _lags(cluster: Cluster, target: Upgrade, today: date) -> bool:
    pools = list_covered_pools(cluster, target.type)
    if target.version is None and any(_has_old_image(pool, today) for pool in pools):
        return True
    return any(gap.needs_upgrade for gap in list_gaps(cluster, target.type, target.version))


def _has_old_image(pool: Pool, today: date) -> bool:
    published = pool.image.published if pool.image else None
    life = WINDOWS_IMAGE_LIFE if pool.os_type == "Windows" else LINUX_IMAGE_LIFE
    return published is not None and today - published > life


def _out_of_reach(cluster: Cluster, target: Upgrade) -> bool:
    running, goal = cluster.version, target.version
    return bool(running and goal and goal.minor - running.minor >= 2)
