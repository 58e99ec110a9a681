from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from apps.audit.differences import differences
from apps.planning.differences import Difference


class Entry(models.Model):
    """Names are text, not references, so an entry outlives its user and its resource."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = models.CharField(max_length=150, db_index=True)
    via = models.CharField(max_length=10)
    request_id = models.CharField(max_length=32, blank=True, db_index=True)
    action = models.CharField(max_length=60, db_index=True)
    subject = models.TextField()
    key = models.TextField(blank=True, db_index=True)
    # The report that it belongs in, such as `run:12`. A key may pass to a namesake.
    topic = models.CharField(max_length=40, blank=True, db_index=True)
    reason = models.TextField(blank=True)
    before = models.JSONField(null=True, encoder=DjangoJSONEncoder)
    after = models.JSONField(null=True, encoder=DjangoJSONEncoder)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.subject}"

    @property
    def changes(self) -> list[Difference]:
        return differences(self.before, self.after)
