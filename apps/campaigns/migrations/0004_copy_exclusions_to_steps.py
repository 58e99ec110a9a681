from django.db import migrations


def copy_exclusions(apps, schema_editor):
    """Give launched steps their campaign's exclusions, the closest record of those at launch."""
    campaigns = apps.get_model("campaigns", "Campaign").objects
    for campaign in campaigns.using(schema_editor.connection.alias).only("exclusions"):
        campaign.steps.exclude(run=None).update(exclusions=campaign.exclusions)


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0003_step_limit_and_exclusions")]

    operations = [migrations.RunPython(copy_exclusions, migrations.RunPython.noop)]
