from datetime import timedelta

from django.utils import timezone

from apps.accounts.models import User
from apps.freezes.models import Freeze
from apps.freezes.services import create_freeze


def add_sample_freeze(admin: User) -> Freeze:
    """Far enough ahead to show in forecasts without holding up the demo."""
    start = timezone.now().replace(hour=18, minute=0, second=0) + timedelta(weeks=3)
    return create_freeze(
        actor=admin,
        name="Quarterly close",
        reason="Finance closes the books. Nothing changes until the reports are out.",
        starts_at=start,
        ends_at=start + timedelta(days=3, hours=14),
        repeat="monthly",
        every=3,
        lead_minutes=120,
    )
