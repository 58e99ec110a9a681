import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("fleets", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Strategy",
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
                (
                    "fleet",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="strategies",
                        to="fleets.fleet",
                    ),
                ),
            ],
            options={
                "ordering": ["name", "id"],
            },
        ),
        migrations.CreateModel(
            name="Profile",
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
                ("channel", models.TextField(blank=True)),
                ("disabled", models.BooleanField(default=False)),
                (
                    "fleet",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="profiles",
                        to="fleets.fleet",
                    ),
                ),
                (
                    "strategy",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="profiles",
                        to="strategies.strategy",
                    ),
                ),
            ],
            options={
                "verbose_name": "auto-upgrade profile",
                "ordering": ["name", "id"],
            },
        ),
    ]
