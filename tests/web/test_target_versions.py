"""Members that are already at the target, and targets that no region offers."""

import pytest

from tests.campaigns.support import DEADLINE, Campaign, add_fleet
from tests.estates import TARGET


def test_review_and_start_dialog_do_not_count_members_at_the_target(world, azure, pages, shop):
    for name in ("done-1", "done-2"):
        azure.add_member(shop.arm_id, azure.add_cluster(name, TARGET), "prod")
    world.sync()
    fields = {**shop.fields, "upgrade_type": "ControlPlaneOnly", "exclude": ["prod-2"]}

    review = pages.post(f"/runs/new/{shop.id}/", {**fields, "name": "a", "step": "review"}).text
    run = shop.launch(**fields, start=False)
    world.work(3)
    dialog = pages.text(f"/runs/{run['id']}/start/")

    assert "Upgrade 3 members of shop?" in review
    assert "on 3 members of" in dialog
    assert all("2 members are already at the target." in page for page in (review, dialog))


def test_review_counts_members_that_only_get_newer_images_apart(world, azure, pages, shop):
    azure.add_member(shop.arm_id, azure.add_cluster("done-1", TARGET), "prod")
    world.sync()

    review = pages.post(f"/runs/new/{shop.id}/", {**shop.fields, "name": "a", "step": "review"})

    assert "Upgrade 4 members of shop?" in review.text
    assert "1 other member already runs this version, but its nodes are replaced" in review.text


@pytest.mark.parametrize("version", ["1.45", "1.20"])
def test_profile_rejects_a_minor_that_no_region_offers(world, api, shop, version):
    fields = {"fleet": shop.id, "name": "pinned", "channel": "TargetKubernetesVersion"}

    creation_error = api.refusal(
        "auto-upgrade-profiles/", 400, **fields, target_kubernetes_version=version
    )
    profile = api.post("auto-upgrade-profiles/", **fields, target_kubernetes_version="1.36")
    world.work(3)
    edit_error = api.refusal(
        f"auto-upgrade-profiles/{profile['id']}/", 400, "patch", target_kubernetes_version=version
    )

    assert creation_error == edit_error
    assert f"regions offers Kubernetes {version}. They offer 1.32, 1.33" in creation_error


def test_campaign_readiness_lists_blocked_clusters_that_have_no_step(world, azure, api, pages):
    azure.release("1.37.9", regions=["eastus"])
    east = {"version": "1.37.1", "region": "eastus"}
    part, _ = add_fleet(world, api, east=east, stranded="1.37.1")
    url = f"/{Campaign(world, api, part, version='1.37.9').url}"

    assert "See the blockers" in pages.text(url)
    section = pages.text(f"{url}readiness/").partition("Blocked, with no step planned")[2]
    section = section.partition("</section>")[0]
    assert ("<li>stranded</li>" in section, "<li>east</li>" in section) == (True, False)
    assert "does not offer 1.37.9" in section


@pytest.mark.parametrize(
    ("version", "hint"), [("1.45", "They offer 1.32"), ("1.36.99", "The newest patch is 1.36.3.")]
)
def test_campaign_rejects_a_version_that_no_region_offers(api, shop, version, hint):
    fields = {"name": "Spring", "deadline": DEADLINE, "fleets": [{"fleet": shop.id}]}

    error = api.refusal("campaigns/", 400, **fields, kubernetes_version=version)

    assert f"regions offers Kubernetes {version}. {hint}" in error
    assert api.all("campaigns") == []
