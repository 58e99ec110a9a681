"""A start needs every blocker to be excluded or waived."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from django.utils import timezone

from apps.accounts.models import User
from apps.audit import log
from apps.planning import wording
from apps.planning.digests import compute_digest
from apps.planning.errors import Invalid, Refused
from apps.planning.plan import Plan
from apps.planning.readiness import TITLES, Finding
from apps.runs.models import Run, Waiver


class Blocked(Refused):
    def __init__(self, blockers: Sequence[Finding], opening: str = "This run is blocked.") -> None:
        by_cause = defaultdict(list)
        for finding in blockers:
            by_cause[finding.code].append(finding.member or "the whole run")
        causes = " ".join(
            f"{TITLES[code]} ({code}): {wording.some(set(names))}."
            for code, names in by_cause.items()
        )
        super().__init__(f"{opening} {causes} Exclude those members, or waive with a reason.")


def confirmation(plan: Plan, blockers: Sequence[Finding]) -> str:
    """Stands for what a person was shown, so that a waiver covers no blocker that came later."""
    blocker_ids = sorted({blocker.id for blocker in blockers})
    return compute_digest({"plan": plan.digest, "blockers": blocker_ids})


def select_waived_ids(
    blockers: Sequence[Finding],
    *,
    waiver: str,
    waive: Collection[str] | None,
    exclude_blocked: bool,
) -> set[str]:
    """Return the IDs of the `blockers` that a request waives, with `waiver` as its reason.

    `waive` holds the IDs that the user chose. If it is None, the reason covers every blocker that
    `exclude_blocked` leaves.
    """
    if waive is not None:
        if waive and not waiver.strip():
            raise Invalid({"waiver": "Give a reason for waiving the selected blockers."})
        return {blocker.id for blocker in blockers}.intersection(waive)
    if not waiver.strip():
        return set()
    return {blocker.id for blocker in blockers if not (exclude_blocked and blocker.member)}


def list_blocked_members(blockers: Sequence[Finding], waived_ids: Collection[str]) -> list[str]:
    """Return the names of the members that have a blocker outside `waived_ids`."""
    return sorted({b.member for b in blockers if b.member and b.id not in waived_ids})


def require_waived(blockers: Sequence[Finding], waived_ids: Collection[str]) -> None:
    if remaining := [blocker for blocker in blockers if blocker.id not in waived_ids]:
        raise Blocked(remaining)


def record_waivers(
    run: Run, blockers: Sequence[Finding], waived_ids: Collection[str], *, actor: User, reason: str
) -> None:
    if not (waived := [blocker for blocker in blockers if blocker.id in waived_ids]):
        return
    signed = {"reason": reason, "waived_by": str(actor), "at": timezone.now()}
    Waiver.objects.bulk_create(
        Waiver(run=run, code=b.code, member=b.member or "", message=b.message, **signed)
        for b in waived
    )
    log.record(
        "run.waive",
        actor=actor,
        subject=f"Waive {wording.count(len(waived), 'blocker')} of run {run.name}",
        key=run.key,
        reason=reason,
        after=[{"code": b.code, "member": b.member, "message": b.message} for b in waived],
    )
