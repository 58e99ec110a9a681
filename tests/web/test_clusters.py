from apps.simulator.clusters import Pool


def test_a_clusters_page(world, azure, api, pages):
    pools = [Pool(), Pool(name="batch", version="1.34.7", max_surge="33%")]
    arm_id = azure.add_cluster("web", pools=pools, upgrade_channel="patch", tags={"a": "<b>"})
    azure.fail("GET", "maintenanceConfigurations", status=403, times=None)
    world.sync()
    url = f"/clusters/{api.one('clusters')['id']}/"

    page = pages.text(url)
    shown = ["86 days left", "1.36.3", "behind", "33%", " old<", "past any stage", "a=&lt;b&gt;"]
    assert [words for words in shown if words not in page] == []
    assert "Not read yet" in page
    assert "have not been read" in pages.text(f"{url}windows/aksManagedAutoUpgradeSchedule/")
    world.pages("admin", scope="/subscriptions/other").text(url, 404)

    azure.delete(arm_id)
    world.sync()
    assert "no longer has this cluster" in pages.text(url)
