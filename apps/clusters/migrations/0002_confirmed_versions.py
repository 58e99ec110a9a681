from django.db import migrations, models

from apps.clusters.columns import derive_columns

DERIVED_COLUMNS = ("version_confirmed", "success_history", "state", "node_count", "trailing_pools")


def recompute_columns(apps, schema_editor):
    """A sync rewrites only rows whose document changed, so stored rows are recomputed here."""
    clusters = apps.get_model("clusters", "Cluster").objects.using(schema_editor.connection.alias)
    for pk in list(clusters.exclude(changed_at=None).values_list("pk", flat=True)):
        document = clusters.values_list("document", flat=True).get(pk=pk)
        if "id" in document:
            columns = derive_columns(document, {})
            clusters.filter(pk=pk).update(**{name: columns[name] for name in DERIVED_COLUMNS})
    arc_links = clusters.exclude(nexus_cluster=None)
    for pk, is_confirmed in list(arc_links.values_list("pk", "nexus_cluster__version_confirmed")):
        clusters.filter(pk=pk).update(version_confirmed=is_confirmed)


class Migration(migrations.Migration):
    dependencies = [("clusters", "0001_initial")]

    operations = [
        migrations.RemoveIndex(model_name="cluster", name="clusters_at_a_glance"),
        migrations.AddField(
            model_name="cluster",
            name="version_confirmed",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="cluster",
            name="success_history",
            field=models.JSONField(default=dict),
        ),
        migrations.AddIndex(
            model_name="cluster",
            index=models.Index(
                fields=[
                    *("minor", "kind", "lts", "location", "gone_at"),
                    *("version_order", "trailing_pools", "nexus_cluster", "version_confirmed"),
                ],
                name="clusters_at_a_glance",
            ),
        ),
        migrations.RunPython(recompute_columns, migrations.RunPython.noop),
    ]
