from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0001_initial"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="ballot",
            name="one_ballot_a_subject",
        ),
        migrations.AddField(
            model_name="ballot",
            name="check_names",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="ballot",
            name="preapproved_policy_ids",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="ballot",
            name="reopen_count",
            field=models.IntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="ballot",
            name="state",
            field=models.CharField(
                choices=[
                    ("open", "Open"),
                    ("approved", "Approved"),
                    ("rejected", "Rejected"),
                    ("withdrawn", "Withdrawn"),
                    ("suspended", "Suspended"),
                ],
                db_index=True,
                default="open",
                max_length=10,
            ),
        ),
        migrations.AddConstraint(
            model_name="ballot",
            constraint=models.UniqueConstraint(
                models.F("kind"),
                models.F("subject"),
                models.F("key"),
                condition=models.Q(("state__in", ["open", "approved", "suspended"])),
                name="one_ballot_a_subject",
            ),
        ),
    ]
