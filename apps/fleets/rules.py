"""When a fleet, or something in it, may be changed. Services enforce these; pages show them."""

from collections.abc import Iterable, Sequence

from django.conf import settings

from apps.fleets.models import Fleet
from apps.mirror.models import Resource
from apps.operations import services as operations
from apps.planning import wording
from apps.planning.errors import Refused

CREATE, EDIT, DELETE = "fleet.create", "fleet.edit", "fleet.delete"
JOIN, ASSIGN, LEAVE = "member.join", "member.edit", "member.leave"
MAX_MEMBERS = 1000


def why_not_change(rows: Sequence[Resource]) -> str | None:
    """A second change would be made to a version that the first is about to replace."""
    pending = operations.pending().filter(key__in=[row.key for row in rows])
    busy = set(pending.values_list("key", flat=True))
    if names := wording.some(row.name for row in rows if row.key in busy):
        return f"An earlier change to {names} is still on its way to Azure. Let it finish first."
    if names := wording.some(row.name for row in rows if not row.in_azure):
        return f"Azure does not have {names}."
    return None


def check_changeable(row: Resource, etag: str = "") -> None:
    """`etag` is the version that the person saw, if they named one."""
    if refusal := why_not_change([row]):
        raise Refused(refusal)
    if etag and etag != row.etag:
        raise Refused(
            f"{row.modified_by or 'Someone'} changed {row.name} since you looked. "
            "Check its current values, then try again."
        )


def check_in_azure(row: Resource) -> None:
    if not row.in_azure:
        raise Refused(f"{row.name} is not in Azure.")


def check_api_version(preview_features: Iterable[str]) -> None:
    overridden = settings.FLEET_API_VERSION != settings.DEFAULT_FLEET_API_VERSION
    if overridden and (names := wording.some(preview_features)):
        raise Refused(
            f"Fleet API version {settings.FLEET_API_VERSION} may erase {names}. "
            "Unset FLEETWEB_FLEET_API_VERSION to save preview features."
        )


def check_present(fleet: Fleet) -> None:
    """Unlike `check_in_azure`, this lets through a fleet that is still being created."""
    if fleet.gone_at:
        raise Refused(f"Azure does not have {fleet.name}.")


def why_runs_hold(moving: Iterable[str]) -> str | None:
    if names := wording.some(moving):
        return f"A fleet cannot be deleted while one of its runs moves. Stop {names} first."
    return None
