"""Checks on the target version."""

from collections.abc import Iterator
from datetime import timedelta

from apps.planning import support
from apps.planning.estate import Cluster
from apps.planning.paths import MAX_SKEW, Region, offered, path_to
from apps.planning.reached import get_lowest_version
from apps.planning.readiness.findings import BLOCK, SYNC, UNKNOWN, WARN, Problem
from apps.planning.readiness.situation import Situation, Subject
from apps.planning.versions import Version

SOON = timedelta(days=60)
DETOUR = "Upgrade it a step at a time, as a campaign does, or exclude it."


def not_in_region(situation: Situation, subject: Subject) -> Problem | None:
    if subject.release:
        return None
    location = subject.cluster.location
    if not subject.catalogue:
        return Problem(UNKNOWN, f"The versions that {location} offers have not been read.", SYNC)
    return Problem(
        BLOCK,
        f"{location} does not offer {subject.target}, so the run would wait without end.",
        "Choose a version that the region offers, wait for it to arrive, or exclude the member.",
        read_at=situation.read_at.get(subject.region),
    )


def minor_skip(situation: Situation) -> Iterator[Problem]:
    detours: dict[tuple[Region, Version, bool], str] = {}
    for subject in situation.due:
        version = subject.cluster.version
        if version and subject.changes_version and not _lacks_lts(subject):
            if (key := (subject.region, version, subject.cluster.lts)) not in detours:
                detours[key] = _detour(subject, version)
            if detours[key]:
                message = f"Azure offers no direct upgrade from {version} to {subject.target}."
                read_at = situation.read_at.get(subject.region)
                yield Problem(BLOCK, f"{message} {detours[key]}", DETOUR, subject.name, read_at)


def lts_required(situation: Situation, subject: Subject) -> Problem | None:
    if not (subject.changes_version and _lacks_lts(subject)):
        return None
    return Problem(
        BLOCK,
        f"{subject.target} is offered with long-term support only, which the cluster lacks.",
        "Move it to the Premium tier with long-term support, or choose a newer version.",
    )


def ahead(situation: Situation) -> Iterator[Problem]:
    target = situation.upgrade.version
    for subject in situation.subjects:
        version = subject.cluster.version
        if target and version and (version.line if target.is_alias else version) > target:
            yield Problem(
                BLOCK,
                f"The cluster runs {version}, which is ahead of {target}.",
                "Exclude it, or choose a newer version.",
                subject.name,
                situation.read_at.get(subject.cluster.key),
            )


def pool_skew(situation: Situation, subject: Subject) -> Problem | None:
    target = subject.target
    pools = [
        f"{pool.name} ({version})"
        for pool in subject.cluster.pools
        if target and (version := get_lowest_version(pool))
        if target.minor - version.minor > MAX_SKEW
    ]
    if not pools:
        return None
    message = f"Pool {', '.join(pools)} would be more than {MAX_SKEW} minors behind {target}."
    return Problem(BLOCK, message, "Upgrade the pools first, with a Full run.")


def target_support(situation: Situation) -> Iterator[Problem]:
    target, forecast = situation.upgrade.version, situation.forecast
    if not target or not situation.due:
        return
    if any(subject.release and subject.release.preview for subject in situation.due):
        message = f"{target} is a preview, which Azure does not support in production."
        yield Problem(WARN, message, "Choose a version that is generally available.")
        return
    # Community support ends first, so it decides unless every cluster is on LTS.
    lts = all(subject.cluster.lts for subject in situation.due)
    last = support.last_day(target, lts=lts, calendar=situation.calendar)
    finish = ((forecast.p90 if forecast else None) or situation.start).date()
    if not last:
        message = f"fleetweb has no support dates for {target.line}."
        yield Problem(UNKNOWN, message, f"Look them up at {support.SOURCE}.")
    elif last < finish + SOON:
        when = "before" if last < finish else "soon after"
        message = f"The last day of support for {target.line} is {last}, {when} the run finishes."
        yield Problem(WARN, message, "Choose a newer version, or plan the next upgrade now.")


def _lacks_lts(subject: Subject) -> bool:
    return bool(subject.release and subject.release.lts_only and not subject.cluster.lts)


def _detour(subject: Subject, version: Version) -> str:
    """The way round in words, or nothing if there is a direct upgrade or no means to tell."""
    catalogue, release, lts = subject.catalogue, subject.release, subject.cluster.lts
    if not catalogue or not release or release.version in offered(version, catalogue, lts=lts):
        return ""
    # Pools and settings do not alter the versions on the way, and other checks cover them.
    bare = Cluster(subject.cluster.key, "", location=subject.region[1], version=version, lts=lts)
    path = path_to(release.version, bare, catalogue)
    stops = (version, *(upgrade.version for upgrade in path.upgrades))
    return path.obstacle or f"The path is {' → '.join(map(str, stops))}."
