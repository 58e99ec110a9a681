"""Settings, URLs, the Celery app, the command line and the embedded runner."""
