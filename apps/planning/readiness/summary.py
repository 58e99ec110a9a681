"""The result of the "No new blocker" health check, from a run's findings."""

from collections import defaultdict
from collections.abc import Sequence

from apps.planning import wording
from apps.planning.health import FAIL, INCONCLUSIVE, PARTIAL, PASS, Result
from apps.planning.readiness.findings import UNKNOWN, Finding
from apps.planning.readiness.registry import TITLES


def summarize_readiness(
    findings: Sequence[Finding], blockers: Sequence[Finding], *, is_fresh: bool
) -> Result:
    """`blockers` are the unwaived ones. `is_fresh` says whether the findings are recent enough."""
    unchecked = _describe_unchecked(findings)
    if blockers:
        names = wording.some({blocker.member or "the run" for blocker in blockers})
        return Result(FAIL, f"Blocked: {names}. {unchecked}".strip())
    if not is_fresh:
        return Result(INCONCLUSIVE, "Not every cluster has been read since approval was requested.")
    if any(finding.code == "cluster_unreadable" for finding in findings):
        return Result(INCONCLUSIVE, f"Not every cluster has been read recently. {unchecked}")
    if unchecked:
        return Result(PARTIAL, f"No blocker was found. {unchecked}")
    return Result(PASS, "Readiness finds no blocker among the members to come.")


def _describe_unchecked(findings: Sequence[Finding]) -> str:
    members_by_code: dict[str, set[str | None]] = defaultdict(set)
    for finding in findings:
        if finding.severity == UNKNOWN:
            members_by_code[finding.code].add(finding.member)
    descriptions = [
        f"{TITLES.get(code, code)} "
        f"({'the whole run' if None in members else wording.count(len(members), 'member')})"
        for code, members in members_by_code.items()
    ]
    return f"Not checked: {', '.join(descriptions)}." if descriptions else ""
