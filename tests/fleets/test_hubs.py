"""The hub cluster is read-only, and a hub in a private network has prerequisites."""

import pytest

from apps.planning.windows import AUTO_UPGRADE
from apps.simulator.builder import weekly_window
from apps.simulator.wire import ArmError
from tests.clusters.test_windows import SUNDAY
from tests.fleets.test_fleets import HUB, IDENTITY, NEW


@pytest.fixture
def hub(world, azure, api, shop):
    """The hub cluster of another fleet, beside a user's own cluster that is also named hub."""
    azure.add_fleet("apps", properties={"hubProfile": {}})
    azure.add_cluster("hub")
    world.sync()
    [cluster] = [cluster for cluster in api.all("clusters") if "/FL_" in cluster["resource_id"]]
    return cluster


def test_simulator_refuses_changes_to_hub_cluster(azure, shop, hub):
    window_id = f"{hub['resource_id']}/maintenanceConfigurations/{AUTO_UPGRADE}"
    with pytest.raises(ArmError, match="DenyAssignment"):
        azure.call("PUT", window_id, {"properties": weekly_window()})
    with pytest.raises(ArmError, match="DenyAssignment"):
        azure.add_member(shop.arm_id, hub["resource_id"])


def test_hub_cluster_cannot_join_fleet(world, api, pages, shop, hub):
    assert "managed by Azure" in api.refusal("members/", fleet=shop.id, cluster=hub["id"])
    for query in ("", "?q=hub"):
        page = pages.text(f"/fleets/{shop.id}/join/{query}")
        assert page.count('name="id"') == 1
        assert "FL_" not in page

    batch = api.post("members/bulk-join/", fleet=shop.id, filter={})
    world.work(3)

    assert api.one("operations", batch=batch["batch"])["state"] == "done"
    assert api.get(f"clusters/{hub['id']}/")["fleet"] is None


def test_hub_cluster_windows_are_read_only(world, api, pages, hub):
    path = f"clusters/{hub['id']}/"
    assert "managed by Azure" in api.refusal(
        f"{path}windows/{AUTO_UPGRADE}/", method="put", **SUNDAY
    )
    page = pages.text(f"/{path}")
    assert "managed by Azure" in page
    assert f"/{path}windows/" not in page
    assert f'href="/{path}"' not in pages.text("/clusters/windows/")

    cluster_ids = [cluster["id"] for cluster in api.all("clusters", name="hub")]
    batch = api.post(f"clusters/windows/{AUTO_UPGRADE}/set/", clusters=cluster_ids, **SUNDAY)
    world.work(2)

    assert [row["cluster"] for row in batch["left_out"]] == [hub["id"]]
    assert api.one("operations")["state"] == "done"
    assert [cluster["id"] for cluster in api.all("clusters") if cluster["is_hub"]] == [hub["id"]]


@pytest.mark.parametrize(
    ("field", "changes"),
    [
        ("hub.node_subnet", {"hub": {"private_cluster": True}}),
        ("user_identities", {"hub": HUB, "system_identity": True}),
    ],
)
def test_hub_without_prerequisite_is_rejected(api, shop, field, changes):
    assert api.refusal("fleets/", 400, **NEW, **changes).startswith(field)
    assert api.refusal(f"fleets/{shop.id}/", 400, "patch", **changes).startswith(field)
    assert api.all("operations") == []


def test_vnet_integration_keeps_its_user_assigned_identity(world, api, shop):
    path = f"fleets/{shop.id}/"
    api.patch(path, hub=HUB, user_identities=[IDENTITY])
    world.work(3)

    assert api.one("operations")["state"] == "done"
    assert api.refusal(path, 400, "patch", user_identities=[]).startswith("user_identities")


def test_form_names_role_that_private_hub_needs(pages, shop):
    assert "Network Contributor" in pages.text("/fleets/new/")
