"""Recorded AKS upgrades: what fleetweb shows for them, and that the simulator reports the same."""

import pytest

from apps.simulator.clusters import Pool
from tests.recordings import load

UPGRADE_FIELDS = ("provisioningState", "orchestratorVersion", "currentOrchestratorVersion")
CLUSTER_FIELDS = ("provisioningState", "kubernetesVersion", "currentKubernetesVersion")


@pytest.fixture
def sync_recording(world, shelf, api, pages):
    """Return a function that syncs exchanges by index, and returns the API detail and the page."""

    def sync_recording(name, *indexes):
        exchanges = load(name)
        for index in indexes:
            assert shelf.play(exchanges[index])
            world.sync()
        cluster_id = api.one("clusters")["id"]
        return api.get(f"clusters/{cluster_id}/"), pages.text(f"/clusters/{cluster_id}/")

    return sync_recording


def test_cluster_upgrade_is_unconfirmed_until_it_succeeds(api, sync_recording):
    cluster, page = sync_recording("aks-pool-upgrade", 11, 12)
    assert (cluster["kubernetes_version"], cluster["version_confirmed"]) == ("1.27.1", False)
    assert cluster["trailing_pools"] == 2
    assert api.one("clusters", kubernetes_version="1.26")["id"] == cluster["id"]
    assert "The cluster was last ready on 1.26.3." in page

    # Exchange 17 updates a setting of a pool after the upgrade.
    cluster, page = sync_recording("aks-pool-upgrade", 15, 17)
    assert [pool["state"] for pool in cluster["pools"]] == ["Succeeded", "Updating"]
    assert (cluster["version_confirmed"], cluster["trailing_pools"]) == (True, 0)
    assert api.one("clusters", kubernetes_version="1.27")["id"] == cluster["id"]


def test_blue_green_pool_trails_while_upgrading(sync_recording):
    cluster, page = sync_recording("aks-blue-green-upgrade", 10, 18, 19)
    pool = cluster["pools"][1]
    assert (pool["kubernetes_version"], pool["state"]) == ("1.33.2", "Upgrading")
    assert (pool["upgrade_strategy"], pool["nodes"], pool["drain_minutes"]) == ("BlueGreen", 2, 5)
    assert (cluster["version_confirmed"], cluster["trailing_pools"]) == (False, 1)
    assert "Blue-green" in page
    assert "not reached" in page

    cluster, page = sync_recording("aks-blue-green-upgrade", 26)
    assert (cluster["version_confirmed"], cluster["trailing_pools"]) == (True, 0)
    assert "not reached" not in page


def test_image_upgrade_is_unconfirmed_but_not_trailing(sync_recording):
    cluster, page = sync_recording("aks-pool-image-upgrade", 4, 5)
    [pool] = cluster["pools"]
    assert (pool["state"], pool["node_image_published"]) == (
        "UpgradingNodeImageVersion",
        "2022-10-24",
    )
    assert (cluster["version_confirmed"], cluster["trailing_pools"]) == (False, 0)
    assert "AKSUbuntu-1804gen2containerd-2022.10.24" in page


def test_automatic_cluster_is_confirmed_without_pools(sync_recording):
    cluster, page = sync_recording("aks-automatic", 8, 11)
    assert (cluster["kubernetes_version"], cluster["requested_version"]) == ("1.32.7", "1.32")
    assert (cluster["state"], cluster["version_confirmed"]) == ("Updating", True)
    assert (cluster["pools"], cluster["upgrade_channel"]) == ([], "stable")
    assert "This is an AKS Automatic cluster." in page


def pick_fields(document, names):
    return {name: document.get(name) for name in names}


def start_upgrade(azure, cluster_version, pools, **run_fields):
    """Start a run on a new cluster at `cluster_version`, and return the cluster's ID."""
    fleet = azure.add_fleet()
    cluster_id = azure.add_cluster("web", cluster_version, pools=pools, lts=True)
    azure.add_member(fleet, cluster_id)
    azure.add_run(fleet, start=True, **run_fields)
    return cluster_id


def test_simulator_reports_cluster_upgrade_as_recorded(world, azure):
    azure.release("1.27.1")
    cluster_id = start_upgrade(azure, "1.26.3", [Pool(), Pool("second")], version="1.27.1")

    for index in (12, 15):
        recorded = load("aks-pool-upgrade")[index]["response_body"]["properties"]
        simulated = azure.get(cluster_id)["properties"]
        assert pick_fields(simulated, CLUSTER_FIELDS) == pick_fields(recorded, CLUSTER_FIELDS)
        pool_pairs = zip(simulated["agentPoolProfiles"], recorded["agentPoolProfiles"], strict=True)
        for simulated_pool, recorded_pool in pool_pairs:
            expected = pick_fields(recorded_pool, UPGRADE_FIELDS)
            assert pick_fields(simulated_pool, UPGRADE_FIELDS) == expected
        world.clock.shift(3600)


def test_simulator_reports_blue_green_upgrade_as_recorded(world, azure):
    pool = Pool("green", 2, "Standard_D4d_v5", version="1.32.6", blue_green=True)
    cluster_id = start_upgrade(azure, "1.33.2", [pool], version="1.33.2")
    names = (*UPGRADE_FIELDS, "count", "vmSize", "type", "upgradeStrategy", "upgradeSettings")

    for index in (19, 26):
        recorded = load("aks-blue-green-upgrade")[index]["response_body"]["properties"]
        simulated = azure.get(f"{cluster_id}/agentPools/green")["properties"]
        assert pick_fields(simulated, names) == pick_fields(recorded, names)
        settings_name = "upgradeSettingsBlueGreen"
        assert simulated[settings_name].keys() == recorded[settings_name].keys()
        world.clock.shift(3600)


def test_simulator_reports_image_upgrade_as_recorded(azure):
    cluster_id = start_upgrade(azure, "1.23.12", [Pool()], upgrade_type="NodeImageOnly")

    recorded = load("aks-pool-image-upgrade")[6]["response_body"]["properties"]
    simulated = azure.get(f"{cluster_id}/agentPools/system")["properties"]
    assert pick_fields(simulated, UPGRADE_FIELDS) == pick_fields(recorded, UPGRADE_FIELDS)


def test_simulator_reports_automatic_cluster_as_recorded(azure):
    recorded = load("aks-automatic")[8]["response_body"]
    simulated = azure.get(azure.add_cluster("web", automatic=True))

    assert simulated["sku"] == recorded["sku"]
    names = ("agentPoolProfiles", "autoUpgradeProfile", "supportPlan", "powerState")
    assert pick_fields(simulated["properties"], names) == pick_fields(recorded["properties"], names)
    for document in (simulated, recorded):
        assert document["properties"]["nodeProvisioningProfile"]["mode"] == "Auto"
