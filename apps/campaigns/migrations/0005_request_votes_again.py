from django.db import migrations
from django.db.models import Q
from django.utils import timezone

REASON = "fleetweb was upgraded, and votes now cover more of the plan, so it asks for them again."


def withdraw_ballots(apps, schema_editor):
    """Close requests whose digest has the old format. Workers then open new ones."""
    live_campaigns = apps.get_model("campaigns", "Campaign").objects.filter(
        state__in=["scheduled", "running", "held", "paused"]
    )
    campaign_ids = [str(pk) for pk in live_campaigns.values_list("pk", flat=True)]
    # A campaign's approval is compared with its plan before every step.
    covers_later_steps = Q(kind="campaign", state="approved", subject__in=campaign_ids)
    apps.get_model("approvals", "Ballot").objects.filter(
        Q(state="open") | covers_later_steps
    ).update(state="withdrawn", closed_at=timezone.now(), reason=REASON, lease=None)
    apps.get_model("operations", "Operation").objects.filter(held=True).update(
        waiting_for="approval"
    )


def copy_campaign_authors(apps, schema_editor):
    runs = apps.get_model("runs", "Run").objects
    steps = apps.get_model("campaigns", "Step").objects.exclude(run=None)
    columns = "run", "campaign__created_by", "campaign__started_by__username"
    for run_id, *authors in steps.values_list(*columns):
        runs.filter(Q(pk=run_id) | Q(original_run=run_id)).update(
            campaign_authors=sorted(set(filter(None, authors)))
        )


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0002_operation_checks"),
        ("campaigns", "0004_copy_exclusions_to_steps"),
        ("operations", "0002_authorization_waits"),
        ("runs", "0005_campaign_authors"),
    ]

    operations = [
        migrations.RunPython(withdraw_ballots, migrations.RunPython.noop),
        migrations.RunPython(copy_campaign_authors, migrations.RunPython.noop),
    ]
