from datetime import datetime

from django.db import migrations


def copy_timeline_messages(apps, schema_editor):
    """Make the messages of stored timelines searchable."""
    database = schema_editor.connection.alias
    message_model = apps.get_model("runs", "TimelineMessage")
    sightings = apps.get_model("runs", "Sighting").objects.using(database).order_by("id")
    for run_id, transitions in sightings.values_list("run", "transitions").iterator(100):
        by_text = {text: (at, level, name) for at, level, name, _, text in transitions if text}
        message_model.objects.using(database).bulk_create(
            message_model(
                run_id=run_id, at=datetime.fromisoformat(at), level=level, name=name, text=text
            )
            for text, (at, level, name) in by_text.items()
        )


class Migration(migrations.Migration):
    dependencies = [("runs", "0007_timeline_message")]

    operations = [migrations.RunPython(copy_timeline_messages, migrations.RunPython.noop)]
