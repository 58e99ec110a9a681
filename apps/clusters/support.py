"""The support calendar in force: the shipped dates, with admins' corrections."""

from dataclasses import asdict, dataclass
from datetime import date

from django.db import transaction
from django.utils import timezone

from apps.accounts.models import Role, User
from apps.audit import log
from apps.clusters.models import SupportCorrection
from apps.operations.services import require_writable
from apps.planning.errors import Invalid, Refused
from apps.planning.support import CALENDAR, Calendar, Support
from apps.planning.versions import Version


@dataclass(frozen=True, slots=True)
class Line:
    minor: Version
    dates: Support
    shipped: Support | None
    correction: SupportCorrection | None


def calendar() -> Calendar:
    return {line.minor: line.dates for line in lines()}


def lines() -> list[Line]:
    """Newest first."""
    found = {minor: Line(minor, dates, dates, None) for minor, dates in CALENDAR.items()}
    for row in SupportCorrection.objects.all():
        minor = _minor(row.minor)
        found[minor] = Line(minor, row.dates, CALENDAR.get(minor), row)
    return [found[minor] for minor in sorted(found, reverse=True)]


@transaction.atomic
def correct(
    minor: str, *, actor: User, released: date, ends: date, lts_ends: date, reason: str = ""
) -> None:
    """Replace a minor's dates, or add a minor that the shipped calendar lacks."""
    version = _to_change(minor, actor)
    if ends <= released:
        raise Invalid({"ends": "Support must end after the release."})
    if lts_ends < ends:
        raise Invalid({"lts_ends": "Long-term support cannot end before standard support does."})
    before = calendar().get(version)
    signed = {"reason": reason, "corrected_by": actor.username, "corrected_at": timezone.now()}
    SupportCorrection.objects.update_or_create(
        minor=str(version), defaults=asdict(Support(released, ends, lts_ends)) | signed
    )
    _record("support.corrected", version, actor, before, reason)


@transaction.atomic
def reset(minor: str, *, actor: User) -> None:
    version = _to_change(minor, actor)
    before = calendar().get(version)
    if not SupportCorrection.objects.filter(minor=str(version)).delete()[0]:
        raise Refused(f"The dates of {version} have no correction.")
    _record("support.reset", version, actor, before)


def _to_change(minor: str, actor: User) -> Version:
    actor.require(Role.ADMIN)
    require_writable()
    return _minor(minor)


def _minor(text: str) -> Version:
    version = Version.parse(text)
    if not version or not version.is_alias:
        raise Invalid({"minor": "Give a minor version, such as 1.36."})
    return version


def _record(
    action: str, minor: Version, actor: User, before: Support | None, reason: str = ""
) -> None:
    old, new = (
        {name: str(day) for name, day in asdict(dates).items()} if dates else None
        for dates in (before, calendar().get(minor))
    )
    subject = f"Support dates of {minor}"
    log.record(action, actor=actor, subject=subject, reason=reason, before=old, after=new)
