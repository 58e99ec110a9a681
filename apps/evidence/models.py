from django.db import models

from apps.jobs.models import Job


class Probe(Job):
    """One read that is made when someone wants it. One that fails leaves the answer unknown."""

    kind = models.TextField()  # A key of `readiness.SOURCES`.
    key = models.TextField()
    # The region whose AKS request limit this read counts against, if any.
    region = models.TextField(blank=True)
    wanted = models.BooleanField(default=True, db_index=True)
    items = models.JSONField(default=list)
    read_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("kind", "key", name="one_probe_a_resource")]

    def __str__(self) -> str:
        return f"{self.kind} of {self.key}"
