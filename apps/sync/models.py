from django.db import models


class ClockMark(models.Model):
    """The latest time that a host's clock has shown. An earlier time means a step back."""

    host = models.TextField(primary_key=True)
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.host
