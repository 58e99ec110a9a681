from django.core.files.uploadedfile import SimpleUploadedFile

from tests.estates import MEMBERS
from tests.fleets.test_members import CSV, groups
from tests.web.test_fleets import hidden


def confirm(pages, url, **fields):
    return pages.post(url, hidden(pages.text(url)) | fields)


def upload(pages, url, data):
    return pages.post(url, {"file": SimpleUploadedFile("groups.csv", data)}).content.decode()


def test_only_clusters_in_no_fleet_are_offered(world, azure, api, pages, shop):
    azure.add_cluster("prod-3")
    world.sync()
    url = f"/fleets/{shop.id}/join/"
    assert "prod-1" not in pages.text(url)
    assert "Already in fleet shop" in pages.text(f"{url}?q=prod")

    progress = confirm(pages, f"{url}confirm/?scope=filter&q=prod", group="prod").url
    world.work(3)
    assert "1 of 1 done" in pages.text(progress)
    assert groups(api) == MEMBERS | {"prod-3": "prod"}


def test_a_bulk_edit_of_the_filter_shows_each_result(world, azure, api, pages, shop):
    azure.fail("PATCH", "prod-2$", status=409, code="Busy")
    url = f"/fleets/{shop.id}/members/edit/?scope=filter&group=prod"
    progress = confirm(pages, url, group="late").url
    assert "0 of 2 done" in pages.text(progress)
    world.work(1)

    assert "1 of 2 done, 1 failed" in pages.text(progress)
    assert "(Busy)" in pages.text(progress)
    assert groups(api) == MEMBERS | {"prod-1": "late"}
    world.pages("admin", scope=f"{shop.arm_id}2").text(progress, 404)


def test_a_selection_that_grew_must_be_confirmed_again(world, azure, api, pages, shop):
    url = f"/fleets/{shop.id}/members/remove/?scope=filter&group=prod"
    seen = hidden(pages.text(url))
    azure.add_member(shop.arm_id, "prod-3", "prod")
    world.sync()

    again = pages.post(url, seen).content.decode()
    assert ("selection changed" in again, api.all("operations")) == (True, [])
    pages.post(url, hidden(again))
    assert len(api.all("operations")) == 3


def test_ticked_rows_leave_and_no_ticks_mean_nobody(world, api, pages, shop):
    url = f"/fleets/{shop.id}/members/remove/"
    assert "Nothing is selected" in pages.text(f"{url}?id=x")
    confirm(pages, f"{url}?id={api.one('members', name='canary-1')['id']}")
    world.work(3)

    assert groups(api).keys() == MEMBERS.keys() - {"canary-1"}


def test_one_member_is_edited_by_an_operator_only(world, api, pages, shop):
    url = f"/fleets/members/{api.one('members', name='prod-1')['id']}/edit/"
    viewer = world.pages("viewer")
    viewer.text(url, 403)
    assert url not in viewer.text(f"/fleets/{shop.id}/")

    confirm(pages, url, group="late", labels="env=prod")
    world.work(1)
    assert api.one("members", group="late")["labels"]["env"] == "prod"


def test_a_spreadsheets_csv_is_previewed_then_applied(world, api, pages, shop):
    url = f"/fleets/{shop.id}/groups/"
    saved = f"Plan\n{CSV}<ghost>,a\n".replace(",", ";").replace("\n", "\r\n").encode("utf-16")
    assert "line 2: “no way”" in upload(pages, url, b"member,group\nprod-1,no way\n")

    preview, preview_in_other_tab = upload(pages, url, saved), upload(pages, url, saved)
    assert "2 changes, 1 already right, 1 not matched" in preview
    assert "&lt;ghost&gt;" in preview
    assert api.all("operations") == []

    progress = pages.post(url, hidden(preview)).url
    world.work(1)
    assert "2 of 2 done" in pages.text(progress)
    assert groups(api) == MEMBERS | {"canary-1": "prod", "prod-1": ""}
    assert b"since the preview" in pages.post(url, hidden(preview_in_other_tab)).content


def test_the_exported_list_can_be_uploaded_again(world, azure, pages, shop):
    azure.add_member(shop.arm_id, "loose")
    world.sync()
    exported = pages.get(f"/fleets/{shop.id}/?format=csv").content

    assert "0 changes, 5 already right" in upload(pages, f"/fleets/{shop.id}/groups/", exported)
