"""A dialog whose version token is stale shows the current state and can be confirmed again."""

import re

import pytest

from tests.web.submissions import read_form


@pytest.mark.parametrize("is_restart", [False, True])
def test_start_dialog_succeeds_after_plan_changed(world, api, pages, shop, is_restart):
    run = shop.launch(start=is_restart)
    world.work()
    if is_restart:
        api.post(f"runs/{run['id']}/stop/")
        world.work()
        world.wait(minutes=11)
    world.azure.change_cluster(shop.clusters["prod-1"], stopped=True)
    world.sync()
    url = f"/runs/{run['id']}/start/"
    values = read_form(pages.get(url)) | {"waiver": "They start at noon"}
    world.azure.change_cluster(shop.clusters["prod-2"], stopped=True)
    world.sync()

    refused = pages.post(url, values)
    assert "The plan changed" in refused.text
    assert "now shows the current state" in refused.text
    assert read_form(refused)["waiver"] == ["They start at noon"]
    assert api.get(f"runs/{run['id']}/")["waivers"] == []

    blocker_ids = re.findall(r'name="waive" value="([^"]+)"', refused.text)
    assert pages.post(url, read_form(refused) | {"waive": blocker_ids}).status_code == 302
    waivers = api.get(f"runs/{run['id']}/")["waivers"]
    assert {waiver["member"] for waiver in waivers} == {"prod-1", "prod-2"}


@pytest.fixture
def member_id(api, shop):
    return api.one("members", name="prod-1")["id"]


@pytest.fixture
def edit_url(member_id):
    return f"/fleets/members/{member_id}/edit/"


def test_edit_dialog_merges_another_users_change(world, api, pages, member_id, edit_url):
    values = read_form(pages.get(edit_url)) | {"labels": "team=web"}
    api.patch(f"members/{member_id}/", group="staging")
    world.work()

    refused = pages.post(edit_url, values)
    assert "<b>Group</b> is now: staging</li>" in refused.text
    assert pages.post(edit_url, read_form(refused)).status_code == 302
    world.work()

    member = api.get(f"members/{member_id}/")
    assert (member["group"], member["labels"]["team"]) == ("staging", "web")


def test_edit_dialog_reports_conflict_and_keeps_input(world, api, pages, member_id, edit_url):
    values = read_form(pages.get(edit_url)) | {"group": "canary"}
    api.patch(f"members/{member_id}/", group="staging")
    world.work()

    refused = pages.post(edit_url, values)

    assert "is now: staging. Your value below will replace it." in refused.text
    assert read_form(refused)["group"] == ["canary"]


def test_field_error_does_not_hide_concurrent_change(world, api, pages, member_id, edit_url):
    values = read_form(pages.get(edit_url)) | {"labels": "no separator"}
    assert "now shows the current state" not in pages.post(edit_url, values).text
    api.patch(f"members/{member_id}/", group="staging")
    world.work()

    assert "<b>Group</b> is now: staging" in pages.post(edit_url, values).text
