from django.db import migrations
from django.utils import timezone

from apps.planning.progress import Progress


def reopen_outcomes(apps, schema_editor):
    """Have a verified run judged again if it passed over a cluster that is still failed.

    The outcome used to accept the version that a failed cluster reports, and is never revisited.
    """
    alias = schema_editor.connection.alias
    clusters = apps.get_model("clusters", "Cluster").objects.using(alias)
    runs = apps.get_model("runs", "Run").objects.using(alias)
    reviews = apps.get_model("runs", "Review").objects.using(alias)
    failed_clusters = clusters.filter(gone_at=None, state__in=["Failed", "Canceled"])
    if not (failed_keys := set(failed_clusters.values_list("key", flat=True))):
        return
    for pk in list(runs.filter(outcome="verified", gone_at=None).values_list("pk", flat=True)):
        document, excluded = runs.values_list("document", "excluded").get(pk=pk)
        if any(
            member.cluster_key in failed_keys
            and member.name not in excluded
            and member.status.state != "Completed"
            # Azure found the cluster up to date, so it failed later for another reason.
            and "already" not in member.message.lower()
            for member in Progress.parse(document.get("properties") or {}).members
        ):
            runs.filter(pk=pk).update(outcome="unverified")
            reviews.filter(run_id=pk).update(open=True, due_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("clusters", "0002_confirmed_versions"), ("runs", "0005_campaign_authors")]

    operations = [migrations.RunPython(reopen_outcomes, migrations.RunPython.noop)]
