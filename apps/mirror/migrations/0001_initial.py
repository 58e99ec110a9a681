import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Subscription",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("resource_id", models.TextField()),
                ("key", models.TextField(unique=True)),
                ("name", models.TextField()),
                ("document", models.JSONField(default=dict)),
                ("digest", models.CharField(blank=True, max_length=32)),
                ("changed_at", models.DateTimeField(null=True)),
                ("gone_at", models.DateTimeField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Reading",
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
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("subscriptions", "Subscriptions"),
                            ("clusters", "Clusters"),
                            ("nexus", "Nexus clusters"),
                            ("fleets", "Fleets"),
                            ("members", "Members, strategies and profiles"),
                            ("runs", "Runs and gates"),
                            ("run", "Live run"),
                            ("versions", "Kubernetes versions"),
                            ("windows", "Maintenance windows"),
                        ],
                        max_length=20,
                    ),
                ),
                ("key", models.TextField(blank=True)),
                ("read_at", models.DateTimeField(null=True)),
                ("failed_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("kind"), models.F("key"), name="one_reading_a_resource"
                    )
                ],
            },
        ),
    ]
