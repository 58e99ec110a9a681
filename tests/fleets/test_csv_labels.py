"""The Labels column of the group CSV."""

import pytest

from tests.estates import MEMBERS
from tests.fleets.test_members import groups, send
from tests.web.test_fleets import hidden
from tests.web.test_members import upload

LABELS = {"env": "Prod", "example.com/Tier": "web", "flag": ""}


@pytest.fixture
def labelled_shop(world, azure, shop):
    azure.edit(f"{shop.arm_id}/members/prod-1", labels=LABELS)
    world.sync()
    return shop


def get_own_labels(api, name):
    labels = api.one("members", name=name)["labels"]
    return {key: value for key, value in labels.items() if "fleet.azure.com" not in key}


def test_edited_export_applies_labels_after_preview(world, api, pages, labelled_shop):
    url = f"/fleets/{labelled_shop.id}/groups/"
    exported = pages.get(f"/fleets/{labelled_shop.id}/?format=csv").content
    assert "0 changes, 4 already right" in upload(pages, url, exported)

    preview = upload(pages, url, exported.replace(b"env=Prod", b"env=Test zone=1"))
    assert "1 change, 3 already right" in preview
    assert '<span class="chip">env=Prod</span>' in preview
    assert '<span class="chip">zone=1</span>' in preview
    assert "Version, Location, State" in preview

    pages.post(url, hidden(preview))
    world.work(2)
    assert get_own_labels(api, "prod-1") == LABELS | {"env": "Test", "zone": "1"}
    assert groups(api) == MEMBERS


def test_api_previews_and_applies_groups_with_labels(world, api, labelled_shop):
    url = f"fleets/{labelled_shop.id}/groups/"
    data = 'member,group,labels,note\nprod-1,prod,,\nprod-2,late,"a=1, b=2",\ncanary-1,early,,\n'

    preview = send(api, f"{url}preview/", data)

    assert [
        (change["after"], change["labels_before"], change["labels_after"])
        for change in preview["changes"]
    ] == [("prod", LABELS, {}), ("late", {}, {"a": "1", "b": "2"}), ("early", {}, {})]
    assert preview["ignored_columns"] == ["note"]
    confirmed_url = f"{url}?confirmed={preview['digest']}"
    send(api, confirmed_url, data.replace("b=2", "b=3"), 409)

    send(api, confirmed_url, data, 202)
    world.work(2)
    assert get_own_labels(api, "prod-1") == {}
    assert get_own_labels(api, "prod-2") == {"a": "1", "b": "2"}
    assert groups(api) == MEMBERS | {"prod-2": "late", "canary-1": "early"}


def test_file_without_labels_column_keeps_labels(world, api, pages, labelled_shop):
    url = f"/fleets/{labelled_shop.id}/groups/"
    pages.post(url, hidden(upload(pages, url, b"member,group\nprod-1,late\n")))
    world.work(2)

    assert (groups(api)["prod-1"], get_own_labels(api, "prod-1")) == ("late", LABELS)


def test_invalid_labels_name_their_line(api, shop):
    for rows, message in {
        "prod-1,prod,env": "“env” is not a list of labels",
        "prod-1,prod,a=1 a=2": "“a” is given twice",
        "prod-1,prod,a=é": "cannot be the value of a",
        "prod-1,prod,fleet.azure.com/location=x": "Azure's own",
        "prod-1,prod": "too short",
        "prod-1,prod,a=1\nprod-1,prod,a=2": "other labels",
    }.items():
        response = send(
            api, f"fleets/{shop.id}/groups/", f"name,group,labels\n{rows}".encode(), 400
        )
        [error] = response["errors"]
        assert error["attr"] == f"line {len(rows.splitlines()) + 1}"
        assert message in error["detail"]
    assert api.all("operations") == []
