"""The Celery app. The database is the record of work; the broker only wakes workers."""

import os
import ssl
from datetime import UTC, datetime

from celery import Celery, signals
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "fleetweb.settings")
# Celery puts these before our settings, so another program's could take the work elsewhere.
for name in [name for name in os.environ if name.startswith("CELERY_")]:
    del os.environ[name]

QUEUES = ("live", "inventory")
# What beat runs, and every how many seconds. Each hands out whatever the database says is due.
BEAT = {
    "apps.operations.tasks.dispatch": 1,
    "apps.sync.tasks.tick": 1,
    "apps.campaigns.tasks.tick": 1,
    "apps.approvals.tasks.tick": 1,
    "apps.notifications.tasks.dispatch": 1,
    "apps.incidents.tasks.tick": 3,
    "apps.alerts.tasks.tick": 3,
    "apps.upkeep.tasks.live_heartbeat": 5,
    "apps.upkeep.tasks.inventory_heartbeat": 5,
}
# What may be slow or plentiful stays out of the way of writes and live runs.
INVENTORY_TASKS = (
    "apps.approvals.tasks.attend",
    "apps.notifications.tasks.deliver",
    "apps.sync.tasks.read_inventory",
    "apps.sync.tasks.read_evidence",
    "apps.sync.tasks.review_run",
    "apps.upkeep.tasks.inventory_heartbeat",
)

app = Celery("fleetweb", include=[task.rpartition(".")[0] for task in BEAT])
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://localhost/",
    broker_connection_retry_on_startup=True,
    task_ignore_result=True,
    task_default_queue="live",
    task_routes={task: {"queue": "inventory"} for task in INVENTORY_TASKS},
    broker_connection_max_retries=None,
    # What is lost or late is handed out again, so nobody waits for the broker and nothing piles up.
    task_publish_retry=False,
    task_annotations={"*": {"expires": 60}},
    worker_enable_remote_control=False,
    worker_redirect_stdouts=False,
    beat_scheduler="fleetweb.beat:Scheduler",
    beat_schedule={
        task: {
            "task": task,
            "schedule": seconds,
            "options": {"expires": 5 * seconds},
            "last_run_at": datetime.fromtimestamp(0, UTC),  # So that it is due at the start.
        }
        for task, seconds in BEAT.items()
    },
)
if settings.REDIS_URL:
    app.conf.update(
        broker_transport_options={
            **settings.REDIS_TIMEOUTS,
            "max_retries": 0,
            "global_keyprefix": f"{settings.REDIS_KEY_PREFIX}:",
        },
        worker_prefetch_multiplier=1,
    )
    if settings.REDIS_URL.startswith("rediss:"):  # Celery's default verifies no certificate.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
else:
    app.conf.update(
        broker_transport_options={"polling_interval": 0.05}, worker_prefetch_multiplier=0
    )
app.set_default()
# With a receiver here, Celery leaves our logging as it is.
signals.setup_logging.connect(lambda **_: None, weak=False)
