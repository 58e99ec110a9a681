import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Probe",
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
                            ("quotas", "Quotas"),
                            ("vm_sizes", "Vm Sizes"),
                            ("subnets", "Subnets"),
                            ("insights", "Insights"),
                            ("image", "Image"),
                        ],
                        max_length=10,
                    ),
                ),
                ("key", models.TextField()),
                ("region", models.TextField(blank=True)),
                ("wanted", models.BooleanField(db_index=True, default=True)),
                ("items", models.JSONField(default=list)),
                ("read_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("kind"), models.F("key"), name="one_probe_a_resource"
                    )
                ],
            },
        ),
    ]
