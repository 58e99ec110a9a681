from importlib import import_module

from django.apps import AppConfig


class ReportsConfig(AppConfig):
    name = "apps.reports"

    def ready(self) -> None:
        for module in ("outside", "outside_clusters"):
            import_module(f"apps.reports.{module}")  # Registers its observers.
