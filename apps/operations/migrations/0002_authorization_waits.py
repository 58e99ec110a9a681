from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("operations", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="operation",
            name="exception_count",
            field=models.SmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="operation",
            name="reason",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="operation",
            name="waiting_for",
            field=models.CharField(
                blank=True,
                choices=[("approval", "Approval"), ("freeze", "Freeze"), ("campaign", "Campaign")],
                max_length=10,
            ),
        ),
    ]
