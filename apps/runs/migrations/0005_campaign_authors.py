from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0004_link_catch_up_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="campaign_authors",
            field=models.JSONField(default=list),
        ),
    ]
