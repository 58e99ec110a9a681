import re

from django.utils.html import strip_tags

from apps.planning.nexus import Nexus
from tests.recordings import load


def test_upgrading_asks_for_the_name_and_shows_the_nodes(world, azure, api, pages):
    azure.add_nexus_cluster("edge")
    world.sync()
    page = f"/clusters/{api.one('clusters')['id']}/"
    url, values = f"{page}upgrade/", {"kubernetes_version": "v1.34.3-2", "name": "edge"}
    viewer = world.pages("viewer")

    assert url in pages.text(page)
    assert url not in viewer.text(page)
    assert viewer.post(url, values).status_code == 403
    assert "That is not edge" in pages.post(url, values | {"name": "egde"}).text
    assert pages.post(url, values).status_code == 302
    world.work(2)
    world.wait(minutes=11)

    assert "2 of 5 nodes run it" in pages.text(page)
    assert "under way" in pages.text(url)


def test_retry_dialog_counts_nodes_by_version_and_offers_no_downgrade(world, azure, api, pages):
    azure.add_nexus_cluster("edge", pools={"system": 5}, upgrade_fails=True)
    world.sync()
    url = f"/clusters/{api.one('clusters')['id']}/upgrade/"
    pages.post(url, {"kubernetes_version": "v1.34.3-2", "name": "edge"})
    world.work(2)
    world.wait(minutes=30)

    dialog = pages.text(url)
    refusal = pages.post(url, {"kubernetes_version": "v1.33.7-1", "name": "edge"}).text

    assert "3 of 8 nodes run v1.34.3-2. 5 of 8 nodes run v1.33.5-2." in strip_tags(dialog)
    assert re.findall(r'<option value="(v[^"]+)"', dialog) == ["v1.34.3-2"]
    assert "v1.33.7-1. It offers v1.34.3-2." in refusal
    assert pages.post(url, {"kubernetes_version": "v1.34.3-2", "name": "edge"}).status_code == 302


def test_the_recorded_clusters_sync_and_render(world, shelf, api, pages):
    listing = load("nexus-clusters")[8]
    shelf.play(listing)
    world.sync()

    ours = {each["resource_id"]: each for each in api.all("clusters", kind="nexus")}
    assert len(ours) == 20
    for document in listing["response_body"]["value"]:
        cluster, properties = ours[document["id"]], document["properties"]
        page = pages.text(f"/clusters/{cluster['id']}/")
        assert cluster["kubernetes_version"] == properties.get("controlPlaneKubernetesVersion", "")
        assert (cluster["state"], cluster["trailing_pools"]) == (properties["provisioningState"], 0)
        assert all(node["name"] in page for node in properties.get("nodes", []))
        assert all(each["version"] in page for each in properties.get("availableUpgrades") or [])
        nexus = Nexus.parse(document)
        assert nexus.reached(nexus.version) == (cluster["state"] == "Succeeded")


def test_the_recorded_pools_sync_and_render(world, shelf, api, pages):
    pools = load("nexus-agent-pools")[9]["response_body"]["value"]
    cluster = load("nexus-clusters")[7]["response_body"]
    shelf.put(cluster | {"id": pools[0]["id"].rsplit("/", 2)[0]}, *pools)
    world.sync()

    url = f"clusters/{api.one('clusters')['id']}/"
    names = [each["name"] for each in api.get(url)["pools"]]
    assert names == ["agentpool1", "agentpool2", "systemPool1"]
    assert "NC_G2_8_v1" in pages.text(f"/{url}")
