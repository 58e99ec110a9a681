import django.core.serializers.json
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("approvals", "0001_initial"),
        ("fleets", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Run",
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
                ("state", models.TextField(db_index=True, default="Creating")),
                ("upgrade_type", models.TextField()),
                ("kubernetes_version", models.TextField(blank=True)),
                ("strategy_key", models.TextField(blank=True)),
                ("profile_key", models.TextField(blank=True)),
                ("tally", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                ("requested_by", models.CharField(blank=True, max_length=150)),
                ("excluded", models.JSONField(default=list)),
                ("not_due", models.JSONField(default=list)),
                ("outcome", models.CharField(blank=True, max_length=12)),
                ("leftover_count", models.IntegerField(default=0)),
                ("still_behind", models.IntegerField(default=0)),
                ("blocker_count", models.IntegerField(default=0)),
                ("watched_until", models.DateTimeField(null=True)),
                (
                    "fleet",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="fleets.fleet",
                    ),
                ),
                # Last, because SQLite pages through a large value to reach those after it.
                ("document", models.JSONField(default=dict)),
            ],
            options={
                "ordering": [
                    models.OrderBy(models.F("created_at"), descending=True, nulls_last=True),
                    "-id",
                ],
            },
        ),
        migrations.CreateModel(
            name="Review",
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
                ("open", models.BooleanField(db_index=True, default=True)),
                ("done_at", models.DateTimeField(null=True)),
                (
                    "findings",
                    models.JSONField(
                        default=list, encoder=django.core.serializers.json.DjangoJSONEncoder
                    ),
                ),
                ("listed_at", models.DateTimeField(null=True)),
                (
                    "forecast",
                    models.JSONField(
                        encoder=django.core.serializers.json.DjangoJSONEncoder, null=True
                    ),
                ),
                (
                    "starts",
                    models.JSONField(
                        default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder
                    ),
                ),
                (
                    "earliest_starts",
                    models.JSONField(
                        default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder
                    ),
                ),
                (
                    "launch_findings",
                    models.JSONField(
                        encoder=django.core.serializers.json.DjangoJSONEncoder, null=True
                    ),
                ),
                (
                    "launch_forecast",
                    models.JSONField(
                        encoder=django.core.serializers.json.DjangoJSONEncoder, null=True
                    ),
                ),
                ("verdicts", models.JSONField(default=dict)),
                ("behind", models.JSONField(default=list)),
                ("images_before", models.JSONField(default=dict)),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="review",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Gate",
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
                ("state", models.TextField(db_index=True)),
                ("type", models.TextField()),
                ("display_name", models.TextField(blank=True)),
                ("stage", models.TextField(blank=True)),
                ("group", models.TextField(blank=True)),
                ("timing", models.TextField(blank=True)),
                ("opened_at", models.DateTimeField(null=True)),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "decision",
                    models.CharField(
                        blank=True,
                        choices=[("approved", "Approved"), ("rejected", "Rejected")],
                        max_length=10,
                    ),
                ),
                ("decided_by", models.CharField(blank=True, max_length=150)),
                ("decided_at", models.DateTimeField(null=True)),
                ("comment", models.TextField(blank=True)),
                ("approved_outside", models.BooleanField(default=False)),
                (
                    "ballot",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="approvals.ballot",
                    ),
                ),
                (
                    "fleet",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="gates",
                        to="fleets.fleet",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="gates",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "ordering": ["opened_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="Sighting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "transitions",
                    models.JSONField(encoder=django.core.serializers.json.DjangoJSONEncoder),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sightings",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Waiver",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.CharField(max_length=40)),
                ("member", models.TextField(blank=True)),
                ("message", models.TextField()),
                ("reason", models.TextField()),
                ("waived_by", models.CharField(max_length=150)),
                ("at", models.DateTimeField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="waivers",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="ClusterUpgrade",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("member", models.TextField()),
                ("cluster_key", models.TextField(db_index=True)),
                ("state", models.TextField()),
                ("started_at", models.DateTimeField(null=True)),
                ("running_at", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="upgrades",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "ordering": [
                    models.OrderBy(models.F("started_at"), descending=True, nulls_last=True),
                    "-id",
                ],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("run"), models.F("member"), name="one_upgrade_a_member"
                    )
                ],
            },
        ),
    ]
