"""What AKS Upgrade Insights has found inside a cluster."""

from collections.abc import Iterator
from datetime import datetime

from apps.planning import wording
from apps.planning.readiness.evidence import Read
from apps.planning.readiness.findings import BLOCK, UNKNOWN, WARN, Problem
from apps.planning.readiness.parsers import Insight, Issue
from apps.planning.readiness.situation import Situation, Subject
from apps.planning.readiness.sources import INSIGHTS
from apps.planning.versions import Version

BUDGET, REMOVED_API = "PDBConstraint", "APIBreakingChange"
# Only these block. For quota, addresses and versions, our own checks have fresher evidence.
REMEDIES = {
    BUDGET: "Relax the disruption budget or add replicas, so that nodes can drain.",
    REMOVED_API: "Move every caller off the removed API, then wait 12 hours.",
}
EVALUATE = "Generate Upgrade Insights for the cluster and this target, then check again."


def reported(situation: Situation) -> Iterator[Problem]:
    for subject in situation.due:
        for key in INSIGHTS.keys(subject):
            if read := situation.evidence.get(INSIGHTS, key):
                yield from _problems(
                    subject, read, situation.now, forced=situation.is_forced(subject)
                )


def _problems(
    subject: Subject, read: Read[list[Insight]], now: datetime, *, forced: bool
) -> Iterator[Problem]:
    # AKS keeps an evaluation for each target for two weeks, so only a part's newest counts.
    # That of an image says nothing about a version.
    replaced = {pool.name for pool in subject.pools}
    usable = [each for each in read.value if each.target or not subject.target]
    pools = {name: each for each in usable for name in sorted(each.pools & replaced)}
    planes = {
        _line(each.target): each
        for each in usable
        if each.control_plane and _is_ahead(each.target, subject)
    }

    def applies(issue: Issue, insight: Insight) -> bool:
        if issue.type == BUDGET:
            return bool(replaced)
        if issue.type == REMOVED_API:
            return insight in planes.values()
        return _line(insight.target) == _line(subject.target)

    issues = {
        issue: insight.evaluated_at or read.at
        for insight in (*planes.values(), *pools.values())
        for issue in insight.issues
        if applies(issue, insight)
    }
    for issue, at in issues.items():
        severity = BLOCK if issue.blocking and issue.type in REMEDIES and not forced else WARN
        remedy = issue.remedy.strip() or REMEDIES.get(issue.type, EVALUATE)
        yield Problem(severity, issue.message, remedy, subject.name, at)
    apis_seen = _line(subject.target) in planes or not _is_ahead(subject.target, subject)
    if not apis_seen or replaced - pools.keys():
        what = "all of this upgrade" if pools or planes else "this upgrade"
        message = f"Upgrade Insights has not evaluated {what}."
        yield Problem(UNKNOWN, message, EVALUATE, subject.name, read.at)
        return
    # A fresh listing can hold an old evaluation. Its issues still count, but it is not a pass.
    required = [*pools.values(), *filter(None, [planes.get(_line(subject.target))])]
    oldest = min(insight.evaluated_at or read.at for insight in required)
    if now - oldest > INSIGHTS.max_age:
        max_age = wording.duration(INSIGHTS.max_age)
        message = f"The last evaluation by Upgrade Insights is past its maximum age of {max_age}."
        yield Problem(UNKNOWN, message, EVALUATE, subject.name, oldest)


def _is_ahead(version: Version | None, subject: Subject) -> bool:
    """Whether the upgrade takes the control plane to or past this new minor."""
    running, target = subject.cluster.version, subject.target
    return bool(version and running and target and running.line < version.line <= target.line)


def _line(version: Version | None) -> Version | None:
    return version.line if version else None
