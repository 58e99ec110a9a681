from django.db import migrations

from apps.audit import triggers


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial")]

    operations = [
        migrations.RunPython(
            lambda apps, editor: triggers.protect(editor.connection),
            lambda apps, editor: triggers.unprotect(editor.connection),
        ),
    ]
