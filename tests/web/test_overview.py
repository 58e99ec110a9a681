import html
import re


def test_overview_lists_unsupported_clusters_inside_and_outside_fleets(world, azure, api, pages):
    fleet = azure.add_fleet("shop")
    azure.add_member(fleet, azure.add_cluster("member", "1.33.2"), "prod")
    azure.add_cluster("standalone", "1.33.2")
    azure.add_cluster("ancient", "1.27.9")
    azure.add_cluster("long-term", "1.33.2", lts=True)
    azure.add_cluster("current", "1.36.1")
    world.sync()

    entries = api.get("overview/")["out_of_support"]
    page = pages.text("/")

    assert [list(entry.values()) for entry in entries] == [
        ["1.27", False, None, 1, 1],
        ["1.33", False, "2026-07-31", 2, 1],
    ]
    assert "1 cluster on 1.27 is out of support" in page
    [url] = re.findall(r'href="([^"]+)"><b>2 clusters on 1.33 are out of support', page)
    cluster_list = pages.text(html.unescape(url))
    assert ("standalone" in cluster_list, "long-term" in cluster_list) == (True, False)

    [entry] = world.api("viewer", scope=fleet).get("overview/")["out_of_support"]
    assert (entry["cluster_count"], entry["outside_fleet_count"]) == (1, 0)
