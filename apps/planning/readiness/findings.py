"""What a check has to say."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

BLOCK, WARN, UNKNOWN = "block", "warn", "unknown"

SYNC = "Sync again. If that does not help, check fleetweb's read access in Azure."

# These checks give a member or a run one blocker, whose message includes varying values.
# For any other check, a different message is a different cause, which needs its own waiver.
CODES_WITH_VARYING_MESSAGE = frozenset(
    {"quota", "subnet", "window_too_late", "cluster_busy", "version_not_in_region"}
    | {"minor_skip", "lts_required", "ahead_of_target", "no_canary"}
)


class Problem(NamedTuple):
    """A check's answer. The registry adds the code, and for a member its name and last read."""

    severity: str
    message: str
    remedy: str
    member: str | None = None
    read_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    severity: str
    message: str
    remedy: str
    member: str | None = None
    read_at: datetime | None = None  # Of the evidence.

    @property
    def id(self) -> str:
        """Identify one cause on one member, which is what a waiver covers."""
        return get_finding_id(self.code, self.member, self.message)

    @property
    def cause_id(self) -> str:
        """The same for the findings of all members that share this cause."""
        return get_finding_id(self.code, None, self.message)


def get_finding_id(code: str, member: str | None, message: str) -> str:
    if code in CODES_WITH_VARYING_MESSAGE:
        return f"{code}:{member or ''}"
    return f"{code}:{member or ''}:{hashlib.sha256(message.encode()).hexdigest()[:8]}"


def unwaived(findings: Iterable[Finding], waived_ids: Collection[str]) -> list[Finding]:
    """Return the blockers whose ID is not in `waived_ids`."""
    return [
        finding
        for finding in findings
        if finding.severity == BLOCK and finding.id not in waived_ids
    ]
