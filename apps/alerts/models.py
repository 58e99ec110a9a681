from django.db import models

from apps.fleets.models import Fleet
from apps.runs.models import Run


class Watch(models.Model):
    """What happened in this fleet before `since` is history, and is not announced."""

    fleet = models.OneToOneField(Fleet, models.CASCADE, related_name="alert_watch")
    since = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.fleet} since {self.since}"


class Glance(models.Model):
    """The run as we last looked at it, so that an unchanged one is not parsed again."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=32)
    outcome = models.CharField(max_length=12)
    # Set while time alone can bring news.
    again_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Glance at {self.run}"


class Outage(models.Model):
    """A subscription that we cannot read. The row goes when reading works again."""

    key = models.TextField(unique=True)
    since = models.DateTimeField()
    announced = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.key} since {self.since}"
