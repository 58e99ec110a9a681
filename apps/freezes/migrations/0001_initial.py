import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Freeze",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("reason", models.TextField(blank=True)),
                ("scope", models.TextField(blank=True)),
                ("scope_name", models.TextField()),
                ("time_zone", models.CharField(default="UTC", max_length=64)),
                ("starts_at", models.DateTimeField()),
                ("ends_at", models.DateTimeField()),
                (
                    "repeat",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("daily", "Daily"),
                            ("weekly", "Weekly"),
                            ("monthly", "Monthly"),
                            ("yearly", "Yearly"),
                        ],
                        max_length=10,
                    ),
                ),
                ("every", models.IntegerField(default=1)),
                ("until", models.DateField(null=True)),
                ("lead_minutes", models.IntegerField(default=60)),
                ("created_by", models.CharField(max_length=150)),
                ("scheduled_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("lifted_until", models.DateTimeField(null=True)),
                ("over_at", models.DateTimeField(db_index=True, null=True)),
                ("deleted_at", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": [
                    models.OrderBy(models.F("over_at"), descending=True, nulls_first=True),
                    "-id",
                ],
            },
        ),
    ]
