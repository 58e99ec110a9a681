from apps.simulator.clusters import Pool

DATES = {"released": "2026-03-01", "ends": "2027-01-14", "lts_ends": "2028-03-31"}


def test_the_estate_by_fleet_within_reach(world, azure, api, shop):
    azure.add_member(shop.arm_id, "old", version="1.34.7", pools=[Pool(version="1.33.9")])
    azure.add_member(shop.arm_id, azure.arc_id("till"))
    azure.add_cluster("loner", "1.34.7", lts=True)
    world.sync()

    estate = api.get("estate/")
    fleet, rest = estate["fleets"]
    assert fleet["versions"] == {"1.35": 4, "1.34": 1, "": 1}
    assert (fleet["trailing"], fleet["undated"], fleet["first_to_end"]["days_left"]) == (1, 1, -35)
    assert (rest["fleet"], rest["first_to_end"]["last_day"]) == (None, "2027-11-30")
    assert [each["support"]["days_left"] for each in estate["versions"]] == [-35, 86, 330, None]
    assert world.api("viewer", scope=shop.arm_id).get("estate/")["fleets"] == [fleet]


def test_a_nexus_cluster_and_its_arc_member_count_once(world, azure, api, shop):
    azure.add_member(shop.arm_id, azure.arc_id(azure.add_nexus_cluster("joined")))
    azure.add_nexus_cluster("alone")
    world.sync()

    estate = api.get("estate/")
    assert [each["versions"]["1.33"] for each in estate["fleets"]] == [1, 1]
    kinds = [(each["kind"], each["clusters"]) for each in estate["versions"]]
    assert kinds == [("aks", 4), ("nexus", 2)]
    assert world.api("viewer", scope=shop.arm_id).get("estate/")["fleets"] == estate["fleets"][:1]


def test_an_admin_corrects_the_calendar_and_takes_it_back(world, api, shop):
    def days_left():
        return api.one("clusters", name="prod-1")["support"]["days_left"]

    url = "support-calendar/1.35/"
    world.api("operator").put(url, 403, **DATES)
    world.api("admin", scope=shop.arm_id).put(url, 403, **DATES)
    assert "after the release" in api.refusal(url, 400, "put", **DATES | {"ends": "2020-01-01"})
    assert "minor" in api.refusal("support-calendar/1.35.4/", 400, "put", **DATES)
    assert "no correction" in api.refusal(url, method="delete")

    api.put(url, 200, **DATES, comment="Announced today")
    assert days_left() == 10
    entry = api.one("audit", action="support.corrected")
    assert (entry["before"]["ends"], entry["after"]) == ("2027-03-31", DATES)

    api.delete(url, 204)
    assert days_left() == 86
    added = api.put("support-calendar/1.40/", 200, **DATES)["minors"][0]
    assert (added["minor"], added["shipped"], added["corrected_by"]) == ("1.40", None, "ada")
