from django.db import models


class Heartbeat(models.Model):
    """When a part of the background work was last seen working."""

    class Part(models.TextChoices):
        BEAT = "beat", "Beat"
        LIVE = "live", "Live workers"
        INVENTORY = "inventory", "Inventory workers"

    part = models.CharField(max_length=10, choices=Part, primary_key=True)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.get_part_display()
