import html
import re
from datetime import datetime

from tests.campaigns.support import DEADLINE, STAGES, Campaign, add_fleet


def confirm(pages, url, **values):
    token = re.search(r'name="confirmed" value="(\w+)"', pages.text(url))[1]
    return pages.post(url, {"confirmed": token, **values})


def test_from_the_overviews_offer_to_a_completed_campaign(world, api, pages):
    shop, _ = add_fleet(world, api, a="1.35.4", b={"version": "1.36.1", "stopped": True})
    offer = html.unescape(re.search(r'href="(/campaigns/new/[^"]+)"', pages.text("/"))[1])
    form = pages.text(offer)
    assert f'value="{DEADLINE}T23:59"' in form
    assert f'name="fleet" value="{shop["fleet"]}" checked' in form

    values = {"name": "<b>Spring</b>", "kubernetes_version": "one", "deadline": DEADLINE}
    values |= {"fleet": shop["fleet"], f"strategy_{shop['fleet']}": shop["strategy"]}
    refused = pages.post(offer, values).text
    assert "Give a target version" in refused
    assert f'value="{shop["fleet"]}" checked' in refused
    url = pages.post(offer, values | {"kubernetes_version": "1.37"}).url
    assert "&lt;b&gt;Spring" in pages.text(url)
    assert "The cluster is stopped" in pages.text(f"{url}readiness/")
    assert "Cluster stopped" in pages.text(f"{url}clusters/?bucket=blocked")

    assert "is blocked" in confirm(pages, f"{url}start/").text
    assert confirm(pages, f"{url}start/", exclude_blocked="on").status_code == 302
    assert "&lt;b&gt;Spring" in pages.text("/")
    for _ in range(12):
        world.work(12, step=4)
        world.clock.shift(660)
    assert "Completed, 1 excluded" in pages.text("/campaigns/")


def test_holding_pausing_replanning_and_cancelling(world, azure, api, pages):
    shop, ids = add_fleet(world, api, a="1.36.1", b="1.36.1")
    campaign = Campaign(world, api, shop)
    url, viewer = f"/{campaign.url}", world.pages("viewer")
    azure.change_cluster(ids["b"], stopped=True)
    campaign.launch()
    assert "is held" in viewer.text(url)
    assert "cluster_stopped" in viewer.text("/")
    assert "/resume/" not in viewer.text(url)
    for action in ("start", "resume", "pause", "cancel", "replan"):
        assert viewer.post(f"{url}{action}/").status_code == 403
    viewer.text("/campaigns/new/", 403)

    assert "Runs that are under way go on" in pages.text(f"{url}pause/")
    pages.post(f"{url}pause/")
    pages.post(f"{url}exclude/{api.one('clusters', name='b')['id']}/", {"reason": "Asleep"})
    assert "Excluded by pat. Asleep" in pages.text(f"{url}clusters/")
    pages.post(f"{url}replan/", {f"strategy_{shop['fleet']}": "none", "include_excluded": "on"})
    assert (campaign["fleets"][0]["strategy"], campaign.steps) == (None, [("1.37.1", ["a", "b"])])
    confirm(pages, f"{url}resume/", waiver="It wakes soon")
    assert campaign["state"] == "running"
    pages.post(f"{url}cancel/")
    world.work()
    assert "cannot be resumed" in pages.text(f"{url}resume/")
    assert world.writes() == []


def test_checking_again_follows_the_estate_within_seconds(world, azure, api, pages):
    shop, ids = add_fleet(world, api, a={"version": "1.36.1", "stopped": True})
    campaign = Campaign(world, api, shop)
    world.wait(minutes=11)
    azure.change_cluster(ids["a"], stopped=False)
    world.work(8, step=4)
    assert campaign.buckets == {"a": "blocked"}
    assert "Check again" in pages.text(f"/{campaign.url}readiness/")

    pages.post(f"/{campaign.url}recheck/")
    world.work(12, step=4)
    assert campaign.buckets == {"a": "planned"}

    azure.set_quota(0)
    campaign.do("recheck")
    world.work(12, step=4)
    assert campaign.buckets == {"a": "blocked"}

    campaign.do("cancel")
    assert "cannot be checked again" in campaign.refusal("recheck")


def test_a_campaign_says_when_its_run_waits_at_a_gate(world, api, pages):
    stages = [{**STAGES[0], "afterGates": [{"type": "Approval"}]}]
    shop, _ = add_fleet(world, api, stages=stages, a="1.36.1")
    campaign = Campaign(world, api, shop)
    campaign.launch()
    assert "Waiting for approval" not in pages.text(f"/{campaign.url}")

    campaign.until(lambda: api.all("gates", open="true"))
    assert "Waiting for approval in shop" in pages.text(f"/{campaign.url}")
    assert [each["gate"] for each in campaign["waiting_for"]] == [api.one("gates")["id"]]


def test_a_catch_up_shows_in_its_campaign_and_in_the_evidence(world, api, pages):
    shop, _ = add_fleet(world, api, a="1.36.1", b="1.36.1")
    campaign = Campaign(world, api, shop, name="Spring catch-up")
    url = f"/{campaign.url}"
    campaign.launch()
    run = api.one("runs")
    world.azure.skip(run["resource_id"], "b")
    campaign.until("held")
    assert "Catch up from the run" in pages.text(url)
    assert "1 member blocked" in pages.text(f"{url}resume/")

    later = api.post(f"runs/{run['id']}/catch-up/", start=True)
    world.work(24, step=4)
    assert "has been seen to" in pages.text(url)
    assert "blocked" not in pages.text(f"{url}resume/")
    assert f'href="/runs/{later["id"]}/"' in pages.text(url)
    assert f'href="{url}"' in pages.text(f"/runs/{later['id']}/")

    confirm(pages, f"{url}resume/")
    campaign.until("completed")
    assert f"Run {later['name']} in shop" in pages.text(f"{url}report/")
    assert "None. What a run sent is in that run" in pages.text(f"{url}report/")
    ended = datetime.fromisoformat(api.get(f"runs/{later['id']}/")["ended_at"])
    assert f"{ended:%H:%M}" in pages.text(url).partition('<table class="steps">')[2]


def test_a_run_names_its_campaign_only_to_those_who_may_see_it(world, api, pages):
    shop, ids = add_fleet(world, api, a="1.36.1")
    other, _ = add_fleet(world, api, "other", b="1.36.1")
    Campaign(world, api, shop, other, name="Big Push").launch()
    url = f"/runs/{api.one('runs', fleet=shop['fleet'])['id']}/"

    assert "Big Push" in pages.text(url)
    assert "Big Push" not in world.pages("viewer", scope=ids["fleet"]).text(url)


def test_a_later_start_keeps_the_members_that_are_only_in_another_run(world, azure, api, pages):
    shop, ids = add_fleet(world, api, a="1.36.1", b="1.36.1")
    other, _ = add_fleet(world, api, "other", c={"version": "1.36.1", "stopped": True})
    azure.start(azure.add_run(ids["fleet"], "patch", "1.36.3"))
    world.sync()
    campaign = Campaign(world, api, shop, other)
    url = f"/{campaign.url}"
    assert "3 clusters cannot be upgraded yet" in pages.text(url)
    assert "give a time to start" in pages.text(f"{url}start/")

    confirm(pages, f"{url}start/", exclude_blocked="on", start_at="2027-03-01T09:00")
    world.work(24, step=4)
    assert campaign.buckets == {"a": "planned", "b": "planned", "c": "excluded"}
