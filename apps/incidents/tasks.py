import logging
from collections.abc import Iterator
from contextlib import contextmanager

from celery import shared_task
from django.conf import settings
from django.db import IntegrityError
from django.db.models import Q
from django.utils import timezone

from apps.freezes.models import Freeze
from apps.freezes.selectors import not_over
from apps.incidents import freezing, restoring, rules
from apps.incidents.models import Hold
from apps.planning.errors import Refused

logger = logging.getLogger(__name__)


@shared_task
def tick() -> None:
    """Works from the database alone, so it is safe to repeat and to interrupt."""
    if settings.READ_ONLY:
        return
    holds = Hold.objects.filter(open=True)
    unfinished = not_over(timezone.now()) | Q(pk__in=holds.values("freeze"))
    if not (freezes := list(Freeze.objects.filter(unfinished))):
        return
    in_force = [freeze for freeze in freezes if freeze.in_force]
    for hold in holds.select_related("stop", "run", "profile"):
        with _on_its_own(hold.key):
            restoring.follow(hold, in_force)
    for subject in freezing.unattended() if in_force else ():
        with _on_its_own(subject.key):
            if freeze := rules.freeze_over(subject, in_force):
                freezing.hold_still(subject, freeze)


@contextmanager
def _on_its_own(key: str) -> Iterator[None]:
    """Trouble with one resource must not leave the others running."""
    try:
        yield
    except Refused, IntegrityError:
        logger.info("Another worker reached %s first.", key)
    except Exception:
        logger.exception("A freeze hit an unexpected error at %s.", key)
