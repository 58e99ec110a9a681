"""Rows stored before versions needed confirmation are recomputed without a read from Azure."""

from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection

from apps.clusters.models import Cluster
from apps.simulator.clusters import Pool


def test_migration_recomputes_stored_columns(world, azure, api):
    fleet = azure.add_fleet()
    azure.add_cluster("failed", pools=[Pool(), Pool("batch", state="Failed")])
    azure.add_cluster("vms", pools=[Pool(virtual_machines={"Standard_D4s_v5": 4})])
    azure.add_member(fleet, azure.arc_id(azure.add_nexus_cluster("edge")), name="edge")
    azure.add_member(fleet, azure.arc_id("unread"))
    world.sync()
    expected = api.all("clusters")
    histories = list(Cluster.objects.values_list("success_history", flat=True))
    Cluster.objects.update(version_confirmed=None, success_history={}, trailing_pools=0)
    Cluster.objects.filter(name="failed").update(state="Succeeded")
    Cluster.objects.filter(name="vms").update(node_count=0)

    migration = import_module("apps.clusters.migrations.0002_confirmed_versions")
    migration.recompute_columns(apps, SimpleNamespace(connection=connection))

    assert api.all("clusters") == expected
    assert list(Cluster.objects.values_list("success_history", flat=True)) == histories
    assert api.one("clusters", version_confirmed=False)["name"] == "failed"
    assert api.one("clusters", name="vms")["node_count"] == 4
