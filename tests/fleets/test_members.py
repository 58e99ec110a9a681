import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from apps.simulator.builder import SUBSCRIPTION
from tests.estates import MEMBERS

CSV = "member,group\ncanary-1,prod\nprod-1,\nprod-2,prod\n"


def groups(api):
    return {each["name"]: each["group"] for each in api.all("members")}


def send(api, path, data, status=200):
    response = api.client.post(f"/api/v1/{path}", data, content_type="text/csv")
    assert response.status_code == status, response.content
    return response.json()


def test_a_cluster_joins_one_fleet_and_can_leave_it(world, azure, api, shop):
    azure.add_cluster("Web_EU")
    azure.add_fleet("other")
    world.sync()
    cluster, other = api.one("clusters", name="web_eu")["id"], api.one("fleets", name="other")["id"]

    member = api.post("members/", fleet=shop.id, cluster=cluster, group="eu", labels={"env": "a"})
    assert "already in fleet shop" in api.refusal("members/", fleet=other, cluster=cluster)
    world.work(3)
    found = api.one("members", name="web-eu")
    assert (found["state"], found["group"], found["labels"]["env"]) == ("Succeeded", "eu", "a")

    api.delete(f"members/{member['id']}/")
    world.work(3)
    api.post("members/", fleet=other, cluster=cluster)


def test_namesakes_join_together_and_a_failed_row_frees_its_cluster(world, azure, api, shop):
    for group in ("a", "b", "c"):
        azure.add_cluster("web", resource_group=group)
    world.sync()
    azure.fail("PUT", "members/web-2$", status=403)

    batch = api.post("members/bulk-join/", fleet=shop.id, filter={}, group="web")
    world.work(3)

    assert [each["name"] for each in api.all("members", group="web")] == ["web", "web-3"]
    assert "web-2" in api.one("operations", batch=batch["batch"], state="failed")["resource_id"]
    assert len(api.all("clusters", in_fleet=False)) == 1


def test_joining_needs_the_role_on_the_cluster_too(world, azure, api, shop):
    azure.add_cluster("web")
    world.sync()
    fields = {"fleet": shop.id, "cluster": api.one("clusters", name="web")["id"]}
    of_fleet = world.api("operator", scope=shop.arm_id)

    of_fleet.post("members/", 400, **fields)
    of_fleet.user.grants.create(role="viewer", scope="")
    of_fleet.post("members/", 403, **fields)
    world.api("operator", scope=f"/subscriptions/{SUBSCRIPTION}").post("members/", **fields)


def test_azures_labels_survive_and_cannot_be_edited(world, api, shop):
    member = api.one("members", name="prod-1")
    url, theirs = f"members/{member['id']}/", member["labels"]
    api.patch(url, labels=theirs | {"env": "prod", "tier": "web"})
    world.work(1)
    api.patch(url, labels={"env": "prod"}, group=None)
    world.work(1)

    assert theirs
    assert theirs.pop("fleet.azure.com/group") == "prod"
    assert (api.get(url)["labels"], api.get(url)["group"]) == (theirs | {"env": "prod"}, "")
    assert "Azure's own" in api.refusal(url, 400, "patch", labels={"fleet.azure.com/location": "x"})
    assert "a b" in api.refusal(url, 400, "patch", labels={"env": "a b"})
    assert "since you looked" in api.refusal(url, method="patch", group="a", etag=member["etag"])


def test_an_edit_that_looks_needless_is_checked_against_azure(world, azure, api, shop):
    azure.edit(f"{shop.arm_id}/members/prod-2", group="moved")
    api.post("members/bulk-edit/", fleet=shop.id, filter={"group": "prod"}, group="prod")
    world.work(1)

    assert "prod-1" in api.one("operations", state="done")["summary"]
    assert "prod-2" in api.one("operations", state="failed")["summary"]
    assert world.writes() == []


def test_bulk_edits_keep_other_labels_and_bulk_leave_takes_only_those_named(world, api, shop):
    api.post("members/bulk-edit/", fleet=shop.id, filter={}, set_labels={"a": "1", "b": "2"})
    world.work(1)
    api.post("members/bulk-edit/", fleet=shop.id, filter={"q": "prod"}, remove_labels=["a"])
    world.work(1)
    member = api.one("members", name="prod-1")
    assert (member["labels"].keys() & {"a", "b"}, groups(api)) == ({"b"}, MEMBERS)

    api.post("members/bulk-leave/", fleet=shop.id, members=[member["id"]])
    world.work(3)
    assert groups(api).keys() == MEMBERS.keys() - {"prod-1"}


def test_a_doubtful_selection_selects_nobody(world, api, shop):
    for selection in (
        {},
        {"members": [999]},
        {"members": [], "filter": {}},
        {"filter": {"grup": "prod"}},
        {"filter": {"group": ""}},
        {"filter": {"cluster": "web"}},
    ):
        api.post("members/bulk-leave/", 400, fleet=shop.id, **selection)
    api.post("members/bulk-leave/", 409, fleet=shop.id, filter={"group": "none"})
    world.api("approver").post("members/bulk-leave/", 403, fleet=shop.id, filter={})
    assert api.all("operations") == []


def test_a_csv_is_previewed_then_applied(world, azure, api, shop):
    azure.add_member(shop.arm_id, azure.add_cluster("Web_EU"), name="eu")
    world.sync()
    url, data = f"fleets/{shop.id}/groups/", f"{CSV}WEB_EU,canary\nghost,prod\n"

    preview = send(api, f"{url}preview/", data)
    assert [(each["name"], each["after"]) for each in preview["changes"]] == [
        ("canary-1", "prod"),
        ("prod-1", ""),
        ("eu", "canary"),
    ]
    assert (preview["unchanged"], preview["unknown"][0]["line"]) == (1, 6)
    assert "ghost" in str(send(api, url, data, 400))
    assert "Line 5" in str(send(api, url, f"{data}eu,prod\n", 400))
    send(api, f"{url}?skip_unknown=true&confirmed=other", data, 409)
    send(world.api("approver"), url, CSV, 403)
    assert api.all("operations") == []

    send(api, f"{url}?skip_unknown=true&confirmed={preview['digest']}", data, 202)
    world.work(1)
    assert groups(api) == MEMBERS | {"canary-1": "prod", "prod-1": "", "eu": "canary"}


def test_a_csv_reads_the_same_however_it_was_saved(api, shop):
    url = f"fleets/{shop.id}/groups/preview/"
    clean = send(api, url, CSV)
    assert len(clean["changes"]) == 2

    for data in (
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        CSV.replace(",", ";").upper().encode(),
        CSV.replace(",", "\t").encode("utf-16"),
    ):
        assert send(api, url, data) == clean
        form = {"file": SimpleUploadedFile("groups.csv", data)}
        assert api.client.post(f"/api/v1/{url}", form, format="multipart").json() == clean
    assert "Send the CSV" in str(send(api, url, b"", 400))


@pytest.mark.azure(throttling=True)
@pytest.mark.long
def test_regrouping_500_members_under_throttling_loses_none(world, azure, api):
    fleet = azure.add_fleet()
    names = [f"m{number:03}" for number in range(500)]
    for name in names:
        azure.add_member(fleet, azure.arc_id(name), "old")
    world.sync()
    azure.edit(f"{fleet}/members/m100", group="theirs")
    azure.delete(f"{fleet}/members/m200")
    azure.fail("PATCH", "m300$", status=403)
    azure.fail("PATCH", "m400$", status=504, after=True)
    azure.fail("PATCH", "m401$", status=500)
    # However slowly this machine sends, some writes meet a limit.
    limit = azure.fail("PATCH", "m2[1-5].$", status=429, times=3, seconds=10)

    asked = api.post("members/bulk-edit/", fleet=api.one("fleets")["id"], filter={}, group="new")
    world.work(200, step=20)

    rows = {each["resource_id"][-4:]: each for each in api.all("operations", batch=asked["batch"])}
    failed = {name for name, row in rows.items() if row["state"] != "done"}
    assert (sorted(rows), failed, limit.strikes) == (names, {"m100", "m200", "m300"}, 3)
    assert all(rows[name]["state"] == "failed" and rows[name]["error"] for name in failed)
    regrouped = sorted(request.path[-4:] for request in world.writes(method="PATCH"))
    assert regrouped == [name for name in names if name not in failed]
    assert [each["name"] for each in api.all("members", group="new")] == regrouped
