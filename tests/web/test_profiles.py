import pytest

from tests.web.test_members import confirm


@pytest.fixture
def profile(world, api, pages, shop):
    pages.post(f"/fleets/{shop.id}/profiles/new/", {"name": "stable", "channel": "Stable"})
    world.work(1)
    return f"/fleets/profiles/{api.one('auto-upgrade-profiles')['id']}/"


def test_a_new_profile_is_behind_and_generating_leads_to_its_run(world, api, pages, shop, profile):
    url = f"/fleets/{shop.id}/profiles/"
    for words in ("Behind, with no run planned", "No strategy", "Kubernetes 1.36.3"):
        assert words in pages.text(url)

    waiting = pages.post(f"{profile}generate/").url
    assert "as soon as Azure" in pages.text(waiting)
    world.work(1)
    run = api.one("runs", state="NotStarted")
    assert (
        pages.get(waiting, headers={"HX-Request": "true"})["HX-Redirect"] == f"/runs/{run['id']}/"
    )
    assert "Behind" not in pages.text(url)

    waiting = pages.post(f"{profile}generate/").url
    world.work(1)
    assert "already had this run" in pages.text(waiting, follow=True)


def test_a_failure_to_generate_is_shown(world, azure, pages, profile):
    azure.fail("POST", "generateUpdateRun$", status=409, code="NoTarget")
    waiting = pages.post(f"{profile}generate/").url
    world.work(1)

    assert "NoTarget" in pages.text(waiting)


def test_a_profile_is_edited_switched_and_deleted(world, api, pages, shop, profile):
    world.pages("approver").text(f"{profile}edit/", 403)
    target = {"channel": "TargetKubernetesVersion", "target_kubernetes_version": "1.35"}
    refused = confirm(pages, f"{profile}edit/", **target | {"channel": "Rapid"})
    assert b"id_target_kubernetes_version_error" in refused.content

    for action, fields, disabled in (("edit", target, 0), ("disable", {}, 1), ("enable", {}, 0)):
        confirm(pages, f"{profile}{action}/", **fields)
        world.work(1)
        assert (target | {"disabled": disabled}).items() <= api.one("auto-upgrade-profiles").items()

    pages.post(f"{profile}delete/")
    world.work(1)
    assert api.all("auto-upgrade-profiles") == []
