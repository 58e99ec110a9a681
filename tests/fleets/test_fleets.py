from datetime import timedelta

import pytest

from apps.simulator.builder import SUBSCRIPTION

PROVIDERS = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/shared/providers"
IDENTITY = f"{PROVIDERS}/Microsoft.ManagedIdentity/userAssignedIdentities/fleet"
SUBNETS = f"{PROVIDERS}/Microsoft.Network/virtualNetworks/main/subnets"
NEW = {"name": "edge", "subscription": SUBSCRIPTION, "resource_group": "rg", "location": "eastus"}
HUB = {
    "dns_prefix": "edge",
    "vm_size": "Standard_D4s_v5",
    "node_subnet": f"{SUBNETS}/nodes",
    "private_cluster": True,
    "vnet_integration": True,
    "api_server_subnet": f"{SUBNETS}/api",
}


@pytest.mark.azure(operation_duration=timedelta(minutes=2))
def test_a_fleet_is_created_with_its_hub_and_identities(world, azure, api, shop):
    setup = {"tags": {"team": "a"}, "system_identity": True, "user_identities": [IDENTITY]}
    fleet = api.post("fleets/", **NEW, **setup, hub=HUB)
    world.work(2)
    assert api.one("operations")["state"] == "pending"

    world.wait(minutes=3)
    found = api.get(f"fleets/{fleet['id']}/")
    assert found | setup | {"hub": HUB, "state": "Succeeded"} == found
    assert azure.get(fleet["resource_id"])["identity"]["type"] == "SystemAssigned, UserAssigned"
    assert api.one("operations")["state"] == "done"
    assert api.all("audit", action="fleet.create")[-1]["actor"] == "ada"
    assert "already exists" in api.refusal("fleets/", **NEW)
    assert not [each for each in azure.requests if "credentials" in each.path.lower()]


def test_bad_settings_name_their_field(api, shop):
    for field, change in {
        "name": {"name": "Edge"},
        "subscription": {"subscription": "nope"},
        "resource_group": {"resource_group": "a/b"},
        "tags": {"tags": {"a/b": "c"}},
        "user_identities": {"user_identities": ["fleet"]},
        "hub.node_subnet": {"hub": {"node_subnet": "nodes"}},
        "hub.vnet_integration": {"hub": HUB | {"vnet_integration": False}},
        "hub.size": {"hub": {"size": "big"}},
    }.items():
        assert api.refusal("fleets/", 400, **NEW | change).startswith(field)
    assert api.all("operations") == []


def test_a_fleet_that_azure_refuses_frees_its_name(world, azure, api, shop):
    azure.fail("PUT", "fleets/edge$", status=403)
    api.post("fleets/", **NEW)
    world.work(2)
    assert (api.one("operations")["state"], api.all("fleets", name="edge")) == ("failed", [])

    api.post("fleets/", **NEW)
    world.work(3)
    assert api.one("fleets", name="edge")["state"] == "Succeeded"


@pytest.mark.azure(operation_duration=timedelta(minutes=2))
def test_a_lost_answer_is_not_success_while_provisioning_can_still_fail(world, azure, api, shop):
    azure.fail("PUT", "fleets/edge$", status=504, after=True)
    fleet = api.post("fleets/", **NEW)
    world.work(1)
    world.wait(seconds=40)
    assert api.one("operations")["state"] == "pending"

    with azure.present() as state:
        error = {"lastOperationError": {"message": "No quota for the hub."}}
        properties = state.fleets[fleet["resource_id"].lower()].properties
        properties |= {"provisioningState": "Failed", "status": error}
    world.work()

    assert "No quota" in api.one("operations", state="failed")["error"]
    assert api.one("fleets", name="edge")["last_error"] == "No quota for the hub."
    assert len(world.writes("fleets/edge")) == 1


def test_an_edit_changes_only_what_it_names(world, azure, api, shop):
    url = f"fleets/{shop.id}/"
    azure.call("PATCH", shop.arm_id, {"identity": {"type": "None", "future": 1}})
    world.sync()
    api.patch(url, tags={"a": "1", "b": "2"}, system_identity=True, hub={})
    assert "still on its way" in api.refusal(url, method="patch", tags={})
    world.work(3)
    api.patch(url, tags={"a": "1"})
    world.work(3)

    fleet = azure.get(shop.arm_id)
    assert (fleet["tags"], fleet["identity"]["future"]) == ({"a": "1"}, 1)
    assert fleet["identity"]["type"] == "SystemAssigned"
    assert "hubProfile" in fleet["properties"]
    assert "remove a hub" in api.refusal(url, 400, "patch", hub=None)


def test_an_edit_never_overwrites_a_colleagues(world, azure, api, shop):
    url = f"fleets/{shop.id}/"
    seen = api.get(url)["etag"]
    azure.call("PATCH", shop.arm_id, {"tags": {"by": "sam"}})
    api.patch(url, tags={"by": "ada"}, etag=seen)
    world.work(2)

    assert "meanwhile" in api.one("operations", state="failed")["error"]
    assert "sam.lindqvist" in api.refusal(url, method="patch", tags={}, etag=seen)
    assert api.get(url)["tags"] == {"by": "sam"}


def test_deleting_needs_the_name_and_takes_the_members_along(world, api, shop):
    url = f"fleets/{shop.id}/"
    assert "give its name" in api.refusal(url, 400, "delete")
    api.delete(url, 400, confirm="shoe")
    api.delete(f"{url}?confirm=shop")
    assert "being deleted" in api.refusal("runs/", name="spring", start=True, **shop.fields)
    world.work(3)

    assert (api.all("fleets"), api.all("members"), len(api.all("clusters"))) == ([], [], 4)
    assert api.one("operations")["state"] == "done"


def test_a_fleet_outlives_its_moving_runs(world, api, shop):
    url = f"fleets/{shop.id}/"
    run = shop.launch()
    assert "Stop spring" in api.refusal(url, method="delete", confirm="shop")
    world.work(2)
    assert "Stop spring" in api.refusal(url, method="delete", confirm="shop")

    api.post(f"runs/{run['id']}/stop/")
    world.work(1)
    world.wait(minutes=11)
    api.delete(url, confirm="shop")


def test_a_run_that_we_have_not_seen_yet_also_keeps_the_fleet(world, azure, api, shop):
    azure.add_run(shop.arm_id, "surprise", start=True)
    api.delete(f"fleets/{shop.id}/", confirm="shop")
    world.work(1)

    assert "Stop surprise" in api.one("operations", state="failed")["error"]
    assert world.writes(method="DELETE") == []


def test_roles(world, shop):
    url = f"fleets/{shop.id}/"
    of_fleet = world.api("operator", scope=shop.arm_id)
    of_subscription = world.api("operator", scope=f"/subscriptions/{SUBSCRIPTION}")

    of_fleet.post("fleets/", 403, **NEW)
    of_subscription.post("fleets/", **NEW)
    of_subscription.delete(url, 403, confirm="shop")
    world.api("approver").patch(url, 403, tags={})
    world.api("admin", scope=f"{shop.arm_id}2").patch(url, 404, tags={})
    of_fleet.patch(url, tags={"a": "b"})
