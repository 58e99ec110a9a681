import pytest

from apps.planning.windows import AUTO_UPGRADE, NODE_OS
from apps.simulator.builder import weekly_window

SUNDAY = {
    "frequency": "weekly",
    "day_of_week": "Sunday",
    "start_time": "02:00",
    "duration_hours": 6,
}
CHRISTMAS = {"start": "2027-12-24", "end": "2027-12-26"}
EASTER = {"start": "2027-03-26", "end": "2027-03-29"}


def with_christmas():
    properties = weekly_window(offset="+01:00")
    properties["maintenanceWindow"] |= {"notAllowedDates": [CHRISTMAS], "novelty": 1}
    return properties


@pytest.fixture
def web(world, azure, api):
    arm_id = azure.add_cluster("web", window=with_christmas())
    world.sync()

    class Web:
        id = api.one("clusters")["id"]
        url = f"clusters/{id}/windows/{AUTO_UPGRADE}/"
        resource = f"{arm_id}/maintenanceConfigurations/{AUTO_UPGRADE}"

        def in_azure(self):
            return azure.get(self.resource)["properties"]["maintenanceWindow"]

        def shown(self):
            return api.get(f"clusters/{self.id}/")["windows"]

    return Web()


def test_create_then_remove_a_window(world, api, web):
    url = f"clusters/{web.id}/windows/{NODE_OS}/"
    assert "no such window" in api.refusal(url, method="delete")

    assert api.put(url, **SUNDAY, utc_offset="+05:30")["operation"]["state"] == "pending"
    world.work(1)
    window = web.shown()[1]
    assert window["description"] == "Every week on Sunday at 02:00 UTC+05:30 for 6 h"
    assert window["openings"][0] == {"start": "2027-01-09T20:30:00Z", "end": "2027-01-10T02:30:00Z"}

    api.delete(url)
    world.work(1)
    assert web.shown()[1]["description"] is None
    assert [each["state"] for each in api.all("operations")] == ["done", "done"]
    removal = api.all("audit", action="window.remove")[-1]
    assert removal["before"]["maintenanceWindow"]["durationHours"] == 6


def test_an_edit_keeps_what_it_does_not_mention(world, api, web):
    api.put(web.url, **SUNDAY)
    world.work(1)
    kept = {"notAllowedDates": [CHRISTMAS], "utcOffset": "+01:00", "novelty": 1}
    assert web.in_azure().items() >= (kept | {"startTime": "02:00"}).items()

    api.put(web.url, **web.shown()[0]["schedule"] | {"not_allowed_dates": []})
    world.work(1)
    assert not web.in_azure().get("notAllowedDates")


@pytest.mark.parametrize(("method", "body"), [("put", SUNDAY), ("delete", {})])
def test_a_change_made_in_azure_is_not_overwritten(world, azure, api, web, method, body):
    seen = web.shown()[0]["version"]
    azure.call("PUT", web.resource, {"properties": weekly_window("Friday")})

    api.call(method, web.url, body | {"version": seen}, 202)
    world.work(1)

    operation = api.one("operations")
    assert (operation["state"], world.writes()) == ("failed", [])
    assert "someone changed this window" in operation["error"]
    assert "since you looked" in api.refusal(web.url, method=method, version=seen, **body)
    api.call(method, web.url, body | {"version": web.shown()[0]["version"]}, 202)


def test_an_unclear_answer_is_checked_not_repeated(world, azure, api, web):
    azure.fail("PUT", "maintenanceConfigurations", status=500, after=True)
    api.put(web.url, **SUNDAY)
    assert "on its way" in api.refusal(web.url, method="delete")
    world.work()

    assert (api.one("operations")["state"], len(world.writes())) == ("done", 1)


def test_bad_schedules_name_their_field(api, web):
    for change in [
        {"duration_hours": 3},
        {"interval": 5},
        {"day_of_week": "Funday"},
        {"day_of_month": 3},
        {"utc_offset": "+15:00"},
        {"start_date": "9999-12-31"},
        {"not_allowed_dates": [{"start": "2027-02-02", "end": "2027-02-01"}]},
        {"not_alowed_dates": []},
    ]:
        assert api.refusal(web.url, 400, "put", **SUNDAY | change).startswith(*change)
    assert api.all("operations") == []


def test_an_operator_of_the_cluster_or_its_fleet_may_change_it(world, azure, api, shop):
    azure.add_cluster("loner")
    world.sync()
    member, loner = (
        f"clusters/{api.one('clusters', name=name)['id']}/windows/{AUTO_UPGRADE}/"
        for name in ("prod-1", "loner")
    )
    fleet_operator = world.api("operator", scope=shop.arm_id)

    world.api("approver").put(member, 403, **SUNDAY)
    world.api("viewer", scope=shop.arm_id).put(member, 403, **SUNDAY)
    fleet_operator.put(loner, 404, **SUNDAY)
    fleet_operator.put(member, **SUNDAY)


def test_in_bulk_each_cluster_has_its_own_result(world, azure, api, web):
    for name in ("bare", "locked"):
        azure.add_cluster(name)
    azure.add_nexus_cluster("edge")
    world.sync()
    ids = {each["name"]: each["id"] for each in api.all("clusters")}
    azure.fail("PUT", "/locked/", status=403)
    url = f"clusters/windows/{AUTO_UPGRADE}"

    assert "99999" in api.refusal(f"{url}/set/", 400, clusters=[99999], **SUNDAY)
    world.api("viewer").post(f"{url}/set/", 403, clusters=[web.id], **SUNDAY)
    answer = api.post(
        f"{url}/set/", clusters=list(ids.values()), more_not_allowed_dates=[EASTER], **SUNDAY
    )
    world.work(2)

    assert [each["cluster"] for each in answer["left_out"]] == [ids["edge"]]
    results = api.all("operations", batch=answer["batch"])
    states = {each["summary"].split()[-1]: each["state"] for each in results}
    assert states == {"bare": "done", "locked": "failed", "web": "done"}
    assert web.in_azure()["notAllowedDates"] == [CHRISTMAS, EASTER]
    assert api.one("clusters", lacks_window=AUTO_UPGRADE)["name"] == "locked"

    api.post(f"{url}/remove/", clusters=list(ids.values()))
    world.work(2)
    assert api.all("clusters", has_window=AUTO_UPGRADE) == []
