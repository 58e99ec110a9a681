import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import apps.outbound.secrets


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Destination",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("apprise", "Slack, Teams, e-mail or another service"),
                            ("webhook", "Signed webhook"),
                        ],
                        max_length=10,
                    ),
                ),
                ("service", models.TextField()),
                ("url", apps.outbound.secrets.EncryptedText()),
                ("secret", apps.outbound.secrets.EncryptedText()),
                ("enabled", models.BooleanField(default=True)),
                ("kinds", models.JSONField(default=list)),
                ("scope", models.TextField(blank=True)),
                ("owners", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("gate_waiting", "Gate waiting"),
                            ("gate_reminder", "Gate about to cost a window"),
                            ("approval_waiting", "Approval waiting"),
                            ("stage_done", "Stage done"),
                            ("failure", "Failure"),
                            ("stall", "Stall"),
                            ("outcome", "Outcome"),
                            ("deadline_at_risk", "Deadline at risk"),
                            ("support_ending", "End of support near"),
                            ("sync_broken", "Sync broken"),
                            ("override", "Emergency override"),
                            ("incident", "Everything stopped"),
                            ("freeze_breach", "Freeze breached"),
                            ("test", "Test"),
                        ],
                        max_length=20,
                    ),
                ),
                ("dedupe", models.TextField()),
                ("title", models.TextField()),
                ("body", models.TextField(blank=True)),
                ("path", models.TextField()),
                ("key", models.TextField(blank=True)),
                ("owners", models.JSONField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("kind"), models.F("dedupe"), name="one_event_a_fact"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("lease", models.UUIDField(null=True)),
                ("held_until", models.DateTimeField(default=django.utils.timezone.now)),
                ("message_id", models.UUIDField(default=uuid.uuid4)),
                (
                    "state",
                    models.CharField(
                        choices=[("pending", "Pending"), ("done", "Done"), ("failed", "Failed")],
                        db_index=True,
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("attempts", models.IntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "destination",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="notifications.destination",
                    ),
                ),
                (
                    "event",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="notifications.event",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("event"), models.F("destination"), name="one_delivery_each"
                    )
                ],
            },
        ),
    ]
