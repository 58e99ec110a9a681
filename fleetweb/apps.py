from importlib import import_module

from django.apps import AppConfig


class FleetwebConfig(AppConfig):
    name = "fleetweb"

    def ready(self) -> None:
        import_module("fleetweb.celery")  # So that tasks are sent to our broker.
        import_module("fleetweb.wiring").configure_apps()
