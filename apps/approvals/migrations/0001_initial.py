import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import apps.outbound.secrets


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Check",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=80, unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[("http", "HTTP probe"), ("prometheus", "Prometheus query")],
                        max_length=12,
                    ),
                ),
                ("host", models.TextField(blank=True, editable=False)),
                ("url", apps.outbound.secrets.EncryptedText()),
                ("authorization", apps.outbound.secrets.EncryptedText(blank=True)),
                ("expected_text", models.CharField(blank=True, max_length=200)),
                ("query", models.CharField(blank=True, max_length=4000)),
                (
                    "comparison",
                    models.CharField(
                        choices=[("at_most", "At Most"), ("at_least", "At Least")],
                        default="at_most",
                        max_length=10,
                    ),
                ),
                ("threshold", models.FloatField(blank=True, null=True)),
                (
                    "period_minutes",
                    models.IntegerField(
                        default=10,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10080),
                        ],
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=80, unique=True)),
                ("scope", models.TextField(blank=True)),
                ("stage", models.CharField(blank=True, max_length=50)),
                (
                    "approvals",
                    models.IntegerField(
                        default=2,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20),
                        ],
                    ),
                ),
                ("approvers", models.JSONField(blank=True, default=list)),
                ("requester_may_approve", models.BooleanField(default=False)),
                ("needs_ticket", models.BooleanField(default=False)),
                ("instructions", models.CharField(blank=True, max_length=2000)),
                (
                    "vote_hours",
                    models.IntegerField(
                        default=24,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2160),
                        ],
                    ),
                ),
                ("approve_start", models.BooleanField(default=False)),
                ("needs_verified", models.BooleanField(default=False)),
                ("needs_no_blocker", models.BooleanField(default=False)),
                ("automatic", models.BooleanField(default=False)),
                (
                    "checks",
                    models.ManyToManyField(
                        blank=True, related_name="policies", to="approvals.check"
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Ballot",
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
                            ("gate", "Gate"),
                            ("operation", "Operation"),
                            ("campaign", "Campaign"),
                        ],
                        max_length=10,
                    ),
                ),
                ("subject", models.CharField(max_length=60)),
                ("key", models.TextField()),
                ("topic", models.CharField(blank=True, db_index=True, max_length=40)),
                ("summary", models.TextField()),
                ("why", models.TextField(blank=True)),
                ("requesters", models.JSONField(default=list)),
                ("digest", models.CharField(max_length=64)),
                ("results", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        db_index=True,
                        default="open",
                        max_length=10,
                    ),
                ),
                ("closed_at", models.DateTimeField(null=True)),
                ("closed_by", models.TextField(blank=True)),
                ("reason", models.TextField(blank=True)),
                ("overridden", models.CharField(blank=True, max_length=64)),
                ("record", models.JSONField(default=list)),
                ("policies", models.ManyToManyField(related_name="ballots", to="approvals.policy")),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Protection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("cluster_key", models.TextField(db_index=True)),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="protections",
                        to="approvals.policy",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Vote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("voter_name", models.CharField(max_length=150)),
                ("digest", models.CharField(max_length=64)),
                ("comment", models.TextField(blank=True)),
                ("ticket", models.CharField(blank=True, max_length=200)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "ballot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="votes",
                        to="approvals.ballot",
                    ),
                ),
                (
                    "voter",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddConstraint(
            model_name="ballot",
            constraint=models.UniqueConstraint(
                models.F("kind"),
                models.F("subject"),
                models.F("key"),
                condition=models.Q(("state__in", ["open", "approved"])),
                name="one_ballot_a_subject",
            ),
        ),
        migrations.AddConstraint(
            model_name="protection",
            constraint=models.UniqueConstraint(
                models.F("policy"), models.F("cluster_key"), name="protected_once"
            ),
        ),
    ]
