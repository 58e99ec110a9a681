import django.core.serializers.json
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("actor", models.CharField(db_index=True, max_length=150)),
                ("via", models.CharField(max_length=10)),
                ("request_id", models.CharField(blank=True, db_index=True, max_length=32)),
                ("action", models.CharField(db_index=True, max_length=60)),
                ("subject", models.TextField()),
                ("key", models.TextField(blank=True, db_index=True)),
                ("topic", models.CharField(blank=True, db_index=True, max_length=40)),
                ("reason", models.TextField(blank=True)),
                (
                    "before",
                    models.JSONField(
                        encoder=django.core.serializers.json.DjangoJSONEncoder, null=True
                    ),
                ),
                (
                    "after",
                    models.JSONField(
                        encoder=django.core.serializers.json.DjangoJSONEncoder, null=True
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
    ]
