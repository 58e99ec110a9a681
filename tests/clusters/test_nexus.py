from types import SimpleNamespace

import pytest

from apps.clusters.models import Cluster
from apps.clusters.upgrades import upgrade_nexus
from apps.planning.versions import Version

TARGET = "v1.34.3-2"
LISTING = "NetworkCloud/kubernetesClusters$"


@pytest.fixture
def edge(world, azure, api):
    """Three control plane nodes and two workers, which take five minutes each."""
    arm_id = azure.add_nexus_cluster("edge", offered=["v1.33.5-10", "v1.33.5-4", TARGET])
    world.sync()
    url = f"clusters/{api.one('clusters')['id']}/"

    def upgrade():
        api.post(f"{url}upgrade/", kubernetes_version=TARGET)
        world.work(2)

    return SimpleNamespace(arm_id=arm_id, url=url, upgrade=upgrade)


def hold_back_a_node(azure, edge):
    with azure.present() as state:
        state.nexus_clusters[edge.arm_id.lower()].nodes[-1].version = Version.parse("v1.33.5-2")


def test_a_cluster_syncs_with_pools_nodes_features_and_ordered_upgrades(api, edge):
    cluster = api.get(edge.url)

    assert (cluster["kind"], cluster["kubernetes_version"]) == ("nexus", "v1.33.5-2")
    offered = [each["kubernetes_version"] for each in cluster["available_upgrades"]]
    assert offered == [TARGET, "v1.33.5-10", "v1.33.5-4"]
    [pool] = cluster["pools"]
    assert (pool["name"], pool["nodes"], pool["state"]) == ("system", 2, "Succeeded")
    assert (len(cluster["nexus"]["nodes"]), len(cluster["nexus"]["features"])) == (5, 3)
    assert cluster["support"]["days_left"] is None


def test_an_upgrade_is_followed_to_the_last_node(world, api, edge):
    edge.upgrade()
    world.wait(minutes=16)
    halfway = api.get(edge.url)
    assert (halfway["kubernetes_version"], halfway["trailing_pools"]) == (TARGET, 1)
    assert api.one("operations")["state"] == "pending"
    assert "under way" in api.refusal(f"{edge.url}upgrade/", kubernetes_version=TARGET)

    world.wait(minutes=10)
    [past] = api.get(f"{edge.url}history/")["results"]
    assert (past["target"], past["state"], len(world.writes())) == (TARGET, "Completed", 1)
    assert [each["actor"] for each in api.all("audit", action="nexus.upgrade")] == ["ada"] * 2


def test_a_failure_gives_azures_reason_and_can_be_retried(world, azure, api, edge):
    azure.change_cluster(edge.arm_id, upgrade_fails=True)
    edge.upgrade()
    world.wait(minutes=30)
    assert "did not drain" in api.one("operations", state="failed")["error"]

    azure.change_cluster(edge.arm_id, upgrade_fails=False)
    edge.upgrade()
    world.wait(minutes=30)
    assert api.all("operations")[0]["state"] == "done"


def test_azures_success_is_not_enough_while_a_node_is_behind(world, azure, api, edge):
    edge.upgrade()
    world.clock.shift(30 * 60)
    hold_back_a_node(azure, edge)
    world.work(2)
    assert api.one("operations")["state"] == "pending"

    world.wait(minutes=61)
    assert "Not yet: edge-system-1" in api.one("operations", state="failed")["error"]


@pytest.mark.parametrize("fails", [False, True])
def test_an_unclear_answer_never_upgrades_twice(world, azure, api, edge, fails):
    azure.change_cluster(edge.arm_id, upgrade_fails=fails)
    azure.fail("PATCH", "edge$", status=500, after=True)
    edge.upgrade()
    world.wait(minutes=1)
    azure.fail("GET", "edge$", status=403)
    world.wait(minutes=1)
    assert api.one("operations")["state"] == "pending"

    world.wait(minutes=30)
    assert api.one("operations")["state"] == ("failed" if fails else "done")
    assert len(world.writes()) == 1


def test_someone_elses_upgrade_is_not_built_upon(world, azure, api, edge):
    azure.call("PATCH", edge.arm_id, {"properties": {"kubernetesVersion": "v1.33.5-4"}})
    world.clock.shift(3600)
    edge.upgrade()

    assert "to v1.33.5-4 meanwhile" in api.one("operations", state="failed")["error"]
    assert world.writes() == []


def test_refusals(world, api, edge, shop):
    url = f"{edge.url}upgrade/"
    aks = f"clusters/{api.one('clusters', name='prod-1')['id']}/upgrade/"

    assert f"It offers {TARGET}" in api.refusal(url, kubernetes_version="v1.35.1-1")
    assert "such as" in api.refusal(url, 400, kubernetes_version="newest")
    assert "Only Nexus" in api.refusal(aks, kubernetes_version="1.36.3")
    world.api("approver").post(url, 403, kubernetes_version=TARGET)
    operation = upgrade_nexus(Cluster.objects.get(name="edge"), TARGET, actor=None, topic="c:1")
    assert (operation.actor_name, operation.topic) == ("fleetweb", "c:1")


def test_a_missing_right_matters_only_where_we_know_a_cluster(world, azure, api):
    def errors_when_denied():
        azure.fail("GET", LISTING, status=403)
        world.sync()
        return [each["error"] for each in api.all("sync") if each["error"]]

    azure.add_fleet()
    assert errors_when_denied() == []
    azure.add_nexus_cluster("edge")
    world.sync()
    assert len(errors_when_denied()) == 1
    assert api.one("clusters")["readable"]


def test_an_arc_member_shows_its_nexus_clusters_version(world, azure, api, pages, edge):
    azure.add_member(azure.add_fleet(), azure.arc_id(edge.arm_id))
    world.sync()
    arc = api.one("clusters", kind="arc")
    assert (arc["nexus_cluster"], arc["kubernetes_version"]) == (
        api.get(edge.url)["id"],
        "v1.33.5-2",
    )
    page = pages.text(f"/clusters/{arc['id']}/")
    assert "runs do not cover Arc members" in page
    assert f'href="/{edge.url}"' in page

    azure.delete(edge.arm_id)
    world.sync()
    arc = api.one("clusters")
    assert (arc["nexus_cluster"], arc["kubernetes_version"]) == (None, "")
