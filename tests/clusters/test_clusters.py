from tests.estates import TARGET


def test_available_upgrades_follow_the_support_plan(world, azure, api):
    azure.add_cluster("current", "1.35.4")
    azure.add_cluster("lapsed", "1.32.11")
    azure.add_cluster("long-term", "1.32.11", lts=True)
    world.sync()

    def minors(name):
        cluster = api.get(f"clusters/{api.one('clusters', name=name)['id']}/")
        return {each["kubernetes_version"][:4] for each in cluster["available_upgrades"]}

    assert minors("current") == {"1.35", "1.36"}
    assert minors("lapsed") == {"1.35"}
    assert "1.33" in minors("long-term")


def test_history_holds_only_runs_in_reach(world, azure, api, pages, shop):
    elsewhere = "11111111-1111-1111-1111-111111111111"
    azure.add_member(shop.arm_id, "far", "canary", subscription=elsewhere)
    world.sync()
    run = shop.launch()
    world.work(8)
    world.wait(minutes=25)
    url = f"clusters/{api.one('clusters', name='far')['id']}/"

    [past] = api.get(f"{url}history/")["results"]
    assert (past["run"], past["state"]) == (run["id"], "Completed")
    assert TARGET in past["target"]
    assert "spring" in pages.text(f"/{url}")
    scope = f"/subscriptions/{elsewhere}"
    assert world.api("viewer", scope=scope).get(f"{url}history/")["results"] == []
    assert "spring" not in world.pages("viewer", scope=scope).text(f"/{url}")
