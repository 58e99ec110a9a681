import re
from html import unescape

from apps.simulator.builder import SUBSCRIPTION

NEW = {"name": "edge", "subscription": SUBSCRIPTION, "resource_group": "rg", "location": "East US"}


def hidden(html):
    """What a browser would send back of a page's hidden fields."""
    found = re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', html)
    return {name: unescape(value) for name, value in found}


def test_a_fleet_is_created_and_shown(world, pages, shop):
    fields = {**NEW, "tags": "team = <b>web</b>\r\n", "hub": "on", "dns_prefix": "edge-hub"}
    url = pages.post("/fleets/new/", fields).url
    assert "Creating" in pages.text(url)
    world.work(3)

    settings = pages.text(f"{url}settings/")
    assert "team=&lt;b&gt;web&lt;/b&gt;" in settings
    assert "edge-hub.hcp.eastus" in settings


def test_mistakes_show_on_their_field_and_keep_what_was_typed(pages, api, shop):
    for field, change in {
        "name": {"name": "Edge"},
        "tags": {"tags": "team"},
        "hub": {"vm_size": "Standard_D4s_v5"},
        "node_subnet": {"hub": "on", "node_subnet": "nodes"},
    }.items():
        html = pages.post("/fleets/new/", NEW | change).content.decode()
        assert f'id="id_{field}_error"' in html
        assert 'value="East US"' in html
    assert api.all("operations") == []


def test_a_fleet_that_was_not_created_says_why(world, azure, pages, shop):
    azure.fail("PUT", "fleets/edge$", status=404, code="ResourceGroupNotFound")
    url = pages.post("/fleets/new/", NEW).url
    world.work(1)

    assert "Not created" in pages.text(url)
    assert "ResourceGroupNotFound" in pages.text(f"{url}settings/")


def test_an_edit_is_made_to_the_version_that_was_opened(world, azure, pages, shop):
    url = f"/fleets/{shop.id}/edit/"
    stale = hidden(pages.text(url))
    azure.call("PATCH", shop.arm_id, {"tags": {"a=b": " odd "}})
    world.sync()
    assert b"since you looked" in pages.post(url, stale).content

    form = pages.text(url)
    assert "a=b= odd</textarea>" in form
    pages.post(url, hidden(form) | {"tags": "a=b= odd\nnew=1"})
    world.work(3)
    assert azure.get(shop.arm_id)["tags"] == {"a=b": " odd ", "new": "1"}


def test_only_an_admin_who_types_the_name_deletes(world, pages, shop):
    url = f"/fleets/{shop.id}/delete/"
    operator = world.pages("operator", scope=shop.arm_id)
    assert operator.post(url, {"confirm": "shop"}).status_code == 403
    assert "New fleet" not in operator.text("/fleets/")
    operator.text("/fleets/new/", 403)
    assert b"give its name" in pages.post(url, {"confirm": "shoe"}).content

    pages.post(url, {"confirm": "shop"})
    world.work(3)
    assert "Deleted in Azure" in pages.text(f"/fleets/{shop.id}/settings/")
