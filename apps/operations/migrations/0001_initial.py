import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Operation",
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
                ("kind", models.CharField(max_length=40)),
                ("resource_id", models.TextField()),
                ("key", models.TextField(db_index=True)),
                ("topic", models.CharField(blank=True, db_index=True, max_length=40)),
                ("variant", models.TextField(blank=True)),
                ("summary", models.TextField()),
                ("payload", models.JSONField(default=dict)),
                (
                    "lane",
                    models.SmallIntegerField(choices=[(0, "Stop"), (1, "Runs"), (2, "Estate")]),
                ),
                ("batch", models.UUIDField(db_index=True, null=True)),
                ("actor_name", models.CharField(max_length=150)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "state",
                    models.CharField(
                        choices=[("pending", "Pending"), ("done", "Done"), ("failed", "Failed")],
                        db_index=True,
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("held", models.BooleanField(default=False)),
                ("finished_at", models.DateTimeField(null=True)),
                ("result", models.JSONField(default=dict)),
                ("step", models.SmallIntegerField(default=0)),
                ("sends", models.SmallIntegerField(default=0)),
                ("sent_at", models.DateTimeField(null=True)),
                ("unanswered", models.BooleanField(default=False)),
                ("accepted", models.BooleanField(default=False)),
                ("poll_url", models.TextField(blank=True)),
                ("seen", models.JSONField(default=dict)),
                (
                    "actor",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("key"),
                        models.F("kind"),
                        models.F("variant"),
                        condition=models.Q(("state", "pending")),
                        name="never_twice",
                    )
                ],
            },
        ),
    ]
