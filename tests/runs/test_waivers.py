"""Checking a run again, and waiving only the chosen blockers."""

import pytest

from tests.campaigns.support import Campaign, add_fleet


def list_blockers(api, run):
    findings = api.post(f"runs/{run['id']}/preview/", 200)["findings"]
    return {f["member"]: f for f in findings if f["severity"] == "block"}


def evaluate_cluster(world, api, shop, name, **traits):
    world.azure.change_cluster(shop.clusters[name], **traits)
    api.post("previews/evaluate/", **shop.fields)
    world.work(3)


@pytest.fixture
def blocked_run(world, azure, api, shop):
    """A saved run: prod-1 has a blocking disruption budget, and prod-2 is stopped."""
    evaluate_cluster(world, api, shop, "prod-1", blocking_budget=True)
    azure.change_cluster(shop.clusters["prod-2"], stopped=True)
    world.sync()
    run = shop.launch(start=False)
    world.work(3)
    return run


@pytest.mark.parametrize("client", ["api", "page"])
def test_recheck_clears_a_fixed_disruption_budget(
    world, azure, api, pages, shop, blocked_run, client
):
    url = f"runs/{blocked_run['id']}/"
    azure.change_cluster(shop.clusters["prod-1"], blocking_budget=False)
    world.wait(minutes=31)
    assert list_blockers(api, blocked_run).keys() == {"prod-1", "prod-2"}
    azure.change_cluster(shop.clusters["prod-2"], stopped=False)
    evaluation_count = len(world.writes("/generateUpgradeInsights"))

    if client == "api":
        assert api.post(f"{url}recheck/")["reads_outstanding"] > 0
    else:
        assert all(f"/{url}recheck/" in pages.text(f"/{url}{tab}/") for tab in ("outlook", "start"))
        assert pages.post(f"/{url}recheck/").url == f"/{url}outlook/"
    world.work(12)

    assert len(world.writes("/generateUpgradeInsights")) == evaluation_count + 1
    assert api.get(url)["blockers"] == []
    api.post(f"{url}start/")


def test_recheck_can_evaluate_every_due_member(world, api, shop):
    url = f"runs/{shop.launch(start=False)['id']}/"
    world.work(3)

    api.post(f"{url}recheck/", evaluate_all=True)
    world.work(3)

    assert api.post(f"{url}preview/", 200)["findings"] == []


def test_waiver_covers_only_named_blockers(world, api, blocked_run):
    url, blockers = f"runs/{blocked_run['id']}/", list_blockers(api, blocked_run)
    budget_id = blockers["prod-1"]["id"]

    assert "waiver Give a reason" in api.refusal(f"{url}start/", 400, waive=[budget_id])
    error = api.refusal(f"{url}start/", waiver="Known", waive=[budget_id])
    assert ("cluster_stopped" in error, "insight" in error) == (True, False)
    assert api.get(url)["waivers"] == []

    api.post(f"{url}start/", waiver="Known", waive=[budget_id], exclude_blocked=True)
    world.work(8)

    run = api.get(url)
    assert (run["state"], run["excluded"]) == ("Running", ["prod-2"])
    assert [(w["code"], w["member"]) for w in run["waivers"]] == [("insight", "prod-1")]


def test_waiver_without_ids_covers_every_current_blocker(api, blocked_run):
    run = api.post(f"runs/{blocked_run['id']}/start/", waiver="Known")

    assert sorted(waiver["code"] for waiver in run["waivers"]) == ["cluster_stopped", "insight"]


def test_start_dialog_waives_only_the_ticked_blockers(api, pages, blocked_run):
    url = f"/runs/{blocked_run['id']}/start/"
    form = pages.get(url).context["form"]
    blocker_ids = [value for value, _ in form.fields["waive"].widget.choices]
    values = {"confirmed": form.initial["confirmed"], "waiver": "Known"}

    assert "This run is blocked" in pages.post(url, values).text
    assert "This run is blocked" in pages.post(url, values | {"waive": blocker_ids[:1]}).text
    assert pages.post(url, values | {"waive": blocker_ids}).status_code == 302
    assert len(api.get(f"runs/{blocked_run['id']}/")["waivers"]) == 2


def test_review_page_waives_only_the_ticked_blockers(api, pages, shop, blocked_run):
    url, values = f"/runs/new/{shop.id}/", {**shop.fields, "name": "second"}
    review = pages.post(url, values | {"step": "review"})
    blocker_ids = [blocker["id"] for blocker in list_blockers(api, blocked_run).values()]
    values |= {"step": "start", "confirmed": review.context["confirmed"], "waiver": "Known"}

    assert all(f'value="{blocker_id}"' in review.text for blocker_id in blocker_ids)
    assert "This run is blocked" in pages.post(url, values | {"waive": blocker_ids[:1]}).text
    assert pages.post(url, values | {"waive": blocker_ids}).status_code == 302


def test_waiver_does_not_cover_a_later_issue_on_the_same_member(world, api, shop):
    evaluate_cluster(world, api, shop, "prod-1", blocking_budget=True)
    run = shop.launch(start=False, waiver="The budget is relaxed at noon")
    world.work(3)

    evaluate_cluster(world, api, shop, "prod-1", removed_api=True)

    assert "(insight): prod-1" in api.refusal(f"runs/{run['id']}/start/")


def test_campaign_waiver_does_not_cover_a_later_issue_on_the_same_member(world, azure, api):
    part, ids = add_fleet(world, api, a={"version": "1.36.3", "blocking_budget": True})
    preview = {**part, "upgrade_type": "Full", "kubernetes_version": "1.37"}
    api.post("previews/evaluate/", **preview)
    world.work(3)
    campaign = Campaign(world, api, part)
    campaign.do("start", waiver="Known", start_at="2027-01-04T10:00")

    azure.change_cluster(ids["a"], removed_api=True)
    campaign.do("recheck")
    world.work(3)
    world.clock.shift(3600)
    campaign.until("held")

    assert "(insight): a" in campaign.held["reason"]
    assert api.all("runs") == []


def test_campaign_waiver_applies_after_its_quota_data_has_expired(world, azure, api):
    part, _ = add_fleet(world, api, a="1.36.3")
    azure.set_quota(0)
    campaign = Campaign(world, api, part)
    world.work(8)
    campaign.do("start", waiver="More quota is due", start_at="2027-01-06T10:00")

    world.clock.shift(3 * 86_400)
    world.work(20)

    [waiver] = api.get(f"runs/{api.one('runs')['id']}/")["waivers"]
    assert waiver["code"] == "quota"
    assert len(world.writes("/start")) == 1
