import time
from typing import Any

from django.core.management import CommandError

from apps.clusters.models import Cluster
from apps.fleets.models import Fleet, Member
from apps.mirror.models import Reading, Subscription
from apps.planning.wording import count
from apps.runs.models import Run
from apps.sync.services import sync_everything
from fleetweb.management.base import FleetwebCommand


class Command(FleetwebCommand):
    help = "Read everything from Azure once, maintenance windows included."

    def handle(self, **options: Any) -> None:
        began = shown = time.monotonic()
        self.say("Reading from Azure…")
        for progress in sync_everything():
            if time.monotonic() - shown >= 1:
                shown = time.monotonic()
                windows = count(progress.windows_left, "cluster")
                self.say(f"{progress.done} of {progress.total} parts; windows of {windows} to go")
        held = ", ".join(
            count(model.objects.present().count(), str(model._meta.verbose_name))
            for model in (Subscription, Fleet, Member, Cluster, Run)
        )
        self.say(f"{held}, in {time.monotonic() - began:.1f} s")
        failures = Reading.objects.exclude(error="").exclude(kind=Reading.Kind.RUN)
        for reading in failures:
            self.stderr.write(f"{reading}: {reading.error}")
        if failures:
            raise CommandError(
                f"{count(len(failures), 'part')} failed. Their earlier data is kept."
            )
