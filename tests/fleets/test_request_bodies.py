"""What fleet, member and profile edits send, also when an earlier release queued them."""

import pytest

from apps.fleets.setup import writable
from apps.operations.models import Operation

GROUP_LABEL = "fleet.azure.com/group"


def replace_pending_payload(**changes):
    operation = Operation.objects.get(state="pending")
    operation.payload |= changes
    operation.save()


def test_tag_edit_is_patch_of_tags_only(world, azure, api, shop):
    for tags in ({"team": "a", "cost": "1"}, {"team": "b"}, {}):
        api.patch(f"fleets/{shop.id}/", tags=tags)
        world.work(3)
        assert (world.writes()[-1].method, world.writes()[-1].body) == ("PATCH", {"tags": tags})
        assert api.get(f"fleets/{shop.id}/")["tags"] == tags
    assert [operation["state"] for operation in api.all("operations")] == ["done"] * 3


def test_tag_edit_of_fleet_with_identity_and_hub_finishes(world, api, shop):
    api.patch(f"fleets/{shop.id}/", tags={"team": "a"}, system_identity=True, hub={})
    world.work(3)
    api.patch(f"fleets/{shop.id}/", tags={"team": "b"})
    world.work(3)

    assert [request.method for request in world.writes()] == ["PUT", "PATCH"]
    assert [operation["state"] for operation in api.all("operations")] == ["done", "done"]


def test_tag_edit_queued_as_put_finishes(world, azure, api, shop):
    api.patch(f"fleets/{shop.id}/", tags={"team": "a"})
    body = writable(azure.get(shop.arm_id)) | {"tags": {"team": "a"}}
    replace_pending_payload(verb="put", body=body)
    world.work(3)

    assert api.one("operations")["state"] == "done"
    assert azure.get(shop.arm_id)["tags"] == {"team": "a"}


@pytest.mark.parametrize("queued_with_azure_labels", [False, True])
def test_member_patch_omits_azure_labels(world, api, shop, queued_with_azure_labels):
    member = api.one("members", name="prod-1")
    assert member["labels"][GROUP_LABEL] == "prod"
    labels = member["labels"] | {"team": "a"}

    api.patch(f"members/{member['id']}/", group="canary", labels=labels)
    if queued_with_azure_labels:
        replace_pending_payload(body={"properties": {"group": "canary", "labels": labels}})
    world.work(3)

    assert api.one("operations")["state"] == "done"
    [request] = world.writes()
    assert request.body == {"properties": {"group": "canary", "labels": {"team": "a"}}}
    assert api.one("members", name="prod-1")["labels"] == labels | {GROUP_LABEL: "canary"}


def test_security_patch_profile_rejects_image_selection(api, shop):
    fields = {"fleet": shop.id, "name": "patches", "channel": "SecurityPatch"}

    error = api.refusal("auto-upgrade-profiles/", 400, **fields, node_image_selection="Latest")

    assert error.startswith("node_image_selection The SecurityPatch channel")
    api.post("auto-upgrade-profiles/", **fields)


@pytest.mark.parametrize("exists", [False, True])
def test_security_patch_profile_queued_with_image_selection_finishes(
    world, azure, api, shop, exists
):
    if exists:
        azure.add_profile(shop.arm_id, "patches")
        world.sync()
        profile_id = api.one("auto-upgrade-profiles")["id"]
        api.patch(f"auto-upgrade-profiles/{profile_id}/", channel="SecurityPatch")
    else:
        api.post("auto-upgrade-profiles/", fleet=shop.id, name="patches", channel="SecurityPatch")
    properties = {"channel": "SecurityPatch", "nodeImageSelection": {"type": "Latest"}}
    replace_pending_payload(body={"properties": properties})
    world.work(3)

    assert api.one("operations")["state"] == "done"
    profile = api.one("auto-upgrade-profiles")
    assert (profile["channel"], profile["node_image_selection"]) == ("SecurityPatch", "")
