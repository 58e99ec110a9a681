import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Region",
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
                ("digest", models.CharField(blank=True, max_length=32)),
                ("changed_at", models.DateTimeField(null=True)),
                ("gone_at", models.DateTimeField(null=True)),
                # Last, because SQLite pages through a large value to reach those after it.
                ("document", models.JSONField(default=dict)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="SupportCorrection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("minor", models.CharField(max_length=10, unique=True)),
                ("released", models.DateField()),
                ("ends", models.DateField()),
                ("lts_ends", models.DateField()),
                ("reason", models.TextField(blank=True)),
                ("corrected_by", models.CharField(max_length=150)),
                ("corrected_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Cluster",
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
                ("digest", models.CharField(blank=True, max_length=32)),
                ("changed_at", models.DateTimeField(null=True)),
                ("gone_at", models.DateTimeField(null=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[("aks", "AKS"), ("nexus", "Nexus"), ("arc", "Arc")], max_length=10
                    ),
                ),
                ("subscription", models.TextField(db_index=True)),
                ("location", models.TextField(blank=True)),
                ("kubernetes_version", models.TextField(blank=True)),
                ("minor", models.TextField(blank=True)),
                ("version_order", models.BigIntegerField(default=0)),
                ("state", models.TextField(blank=True)),
                ("lts", models.BooleanField(default=False)),
                ("node_count", models.IntegerField(default=0)),
                ("trailing_pools", models.IntegerField(default=0)),
                ("windows", models.JSONField(null=True)),
                ("windows_read_at", models.DateTimeField(null=True)),
                ("windows_due_at", models.DateTimeField(null=True)),
                ("agent_pools", models.JSONField(null=True)),
                ("agent_pools_read_at", models.DateTimeField(null=True)),
                ("arc_key", models.TextField(blank=True, default="")),
                (
                    "nexus_cluster",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="arcs",
                        to="clusters.cluster",
                    ),
                ),
                # Last, because SQLite pages through a large value to reach those after it.
                ("document", models.JSONField(default=dict)),
            ],
            options={
                "ordering": ["name", "id"],
                "indexes": [
                    models.Index(fields=["name"], name="clusters_by_name"),
                    models.Index(
                        fields=[
                            *("minor", "kind", "lts", "location", "gone_at"),
                            *("version_order", "trailing_pools", "nexus_cluster"),
                        ],
                        name="clusters_at_a_glance",
                    ),
                ],
            },
        ),
    ]
