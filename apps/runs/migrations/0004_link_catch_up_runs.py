import re

from django.db import migrations

CATCH_UP_NAME = re.compile(r"(.*)-catch-up-\d+")


def link_catch_up_runs(apps, schema_editor):
    """Set `original_run` on the runs that were only recognizable by their generated names."""
    runs = apps.get_model("runs", "Run").objects.using(schema_editor.connection.alias)
    columns = "pk", "fleet_id", "name", "upgrade_type", "kubernetes_version", "requested_by"
    # Maps a fleet, name stem and upgrade to the ID of the latest run that has them.
    original_ids = {}
    for run in list(runs.order_by("pk").values_list(*columns, "state", named=True)):
        stem = run.name.partition("-catch-up")[0][:37].rstrip("-")
        key = run.fleet_id, stem, run.upgrade_type, run.kubernetes_version
        if run.requested_by and CATCH_UP_NAME.fullmatch(run.name) and key in original_ids:
            runs.filter(pk=run.pk).update(original_run=original_ids[key])
        elif run.state not in {"Creating", "NotCreated", "NotStarted"}:
            original_ids[key] = run.pk


class Migration(migrations.Migration):
    dependencies = [("runs", "0003_original_run_and_dismissal")]

    operations = [migrations.RunPython(link_catch_up_runs, migrations.RunPython.noop)]
