"""Every check, with the types of upgrade that it can affect. To add one, add a row."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from apps.planning.progress import CONTROL_PLANE_ONLY, FULL, NODE_IMAGE_ONLY
from apps.planning.readiness import capacity, clusters, coverage, insights, timing, versions
from apps.planning.readiness.evidence import DataSource
from apps.planning.readiness.findings import BLOCK, UNKNOWN, WARN, Finding, Problem
from apps.planning.readiness.operating_systems import check_operating_systems
from apps.planning.readiness.situation import Situation, Subject
from apps.planning.readiness.sources import INSIGHTS, LATEST_IMAGES, QUOTAS, SUBNETS, VM_SIZES

Look = Callable[[Situation], Iterable[Problem]]

VERSIONS = (FULL, CONTROL_PLANE_ONLY)
NODES = (FULL, NODE_IMAGE_ONLY)


class Check(NamedTuple):
    code: str
    title: str
    look: Look
    types: tuple[str, ...] = ()  # Empty for all.
    # The check is unknown for each member whose data from one of these is unavailable.
    sources: tuple[DataSource[Any], ...] = ()


def each(look: Callable[[Situation, Subject], Problem | None]) -> Look:
    """Ask about every readable cluster that the run has yet to upgrade."""

    def look_at_each(situation: Situation) -> Iterator[Problem]:
        for subject in situation.due:
            if problem := look(situation, subject):
                read_at = problem.read_at or situation.read_at.get(subject.cluster.key)
                yield problem._replace(member=subject.name, read_at=read_at)

    return look_at_each


CHECKS = (
    Check("cluster_unreadable", "Cluster not read", clusters.unreadable),
    Check("cluster_stopped", "Cluster stopped", clusters.stopped),
    Check("cluster_busy", "Cluster busy", each(clusters.busy)),
    Check("cluster_failed", "Last operation failed", each(clusters.failed)),
    Check("version_not_in_region", "Version in region", each(versions.not_in_region), VERSIONS),
    Check("minor_skip", "No direct upgrade", versions.minor_skip, VERSIONS),
    Check("lts_required", "Needs long-term support", each(versions.lts_required), VERSIONS),
    Check("ahead_of_target", "Ahead of the target", versions.ahead, VERSIONS),
    Check("pool_skew", "Pools too far behind", each(versions.pool_skew), (CONTROL_PLANE_ONLY,)),
    Check("os_unsupported", "Operating system retired", check_operating_systems, NODES),
    Check("unsupported_member", "Fleet cannot upgrade it", clusters.unsupported),
    Check("window_too_late", "Maintenance window", timing.window_too_late),
    Check("overlapping_run", "In another run", clusters.overlapping),
    Check("quota", "vCPU quota", capacity.quota, NODES, (QUOTAS, VM_SIZES)),
    Check("subnet", "Subnet addresses", capacity.subnet, NODES, (SUBNETS,)),
    Check("insight", "Upgrade Insights", insights.reported, sources=(INSIGHTS,)),
    Check("not_covered", "Not in the strategy", coverage.not_covered),
    Check("empty_group", "Empty group", coverage.empty_group),
    Check("no_canary", "No canary", coverage.no_canary),
    Check("competing_auto_upgrade", "Upgrades by itself", each(clusters.competing), NODES),
    Check("target_support", "Support for the target", versions.target_support, VERSIONS),
    Check("snapshot_pinned", "Pinned to a snapshot", clusters.pinned, NODES),
    Check("force_upgrade", "Forced upgrade", each(clusters.forced)),
)

TITLES = {check.code: check.title for check in CHECKS}
SOURCES: dict[str, DataSource[Any]] = {
    source.kind: source for check in CHECKS for source in check.sources
} | {LATEST_IMAGES.kind: LATEST_IMAGES}


def list_checks(upgrade_type: str) -> list[Check]:
    return [check for check in CHECKS if not check.types or upgrade_type in check.types]


def assess(situation: Situation) -> list[Finding]:
    """Blockers first, then warnings, then what we could not check."""
    findings = [
        Finding(check.code, *problem)
        for check in list_checks(situation.upgrade.type)
        for problem in _run_check(check, situation)
    ]
    return sorted(findings, key=lambda finding: (BLOCK, WARN, UNKNOWN).index(finding.severity))


def _run_check(check: Check, situation: Situation) -> Iterator[Problem]:
    """The reason why a member's data is unavailable replaces the check's own unknown result."""
    unavailable = {problem.member: problem for problem in _list_unavailable(check, situation)}
    for problem in check.look(situation):
        if problem.severity != UNKNOWN or problem.member not in unavailable:
            yield problem
    yield from unavailable.values()


def _list_unavailable(check: Check, situation: Situation) -> Iterator[Problem]:
    # Reversed, so that the first source's reason is the one that `_run_check` keeps.
    for source in reversed(check.sources):
        for subject in situation.due:
            for key in source.keys(subject):
                if unavailable := situation.evidence.get_unavailable(source, key):
                    message = f"{source.title} {unavailable.reason}"
                    yield Problem(
                        UNKNOWN, message, source.remedy, subject.name, unavailable.read_at
                    )
