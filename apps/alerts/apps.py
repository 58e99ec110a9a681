from importlib import import_module

from django.apps import AppConfig


class AlertsConfig(AppConfig):
    name = "apps.alerts"

    def ready(self) -> None:
        events = import_module("apps.notifications.events")
        events.owner_finders.append(import_module("apps.alerts.owners").at)
