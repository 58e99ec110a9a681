from tests.freezes.estate import announced, disabled, freeze, profile


def results(api, incident):
    items = api.get(f"incidents/{incident['id']}/")["items"]
    return {each["summary"]: each["state"] for each in items}


def test_it_stops_disables_and_cancels_in_one_audited_action(world, azure, api, shop):
    stable = profile(world, shop)
    run, gate = shop.at_gate()
    api.post(f"gates/{gate['id']}/approve/")
    api.patch(f"auto-upgrade-profiles/{api.one('auto-upgrade-profiles')['id']}/", channel="Rapid")
    azure.edit(stable, channel="NodeImage")  # Our copy is now out of date.
    assert "reason" in api.refusal("incidents/", 400, reason=" ")

    incident = api.post("incidents/", reason="Outage")
    world.work()

    assert (incident["state"], api.one("incidents")["state"]) == ("pending", "done")
    assert len(results(api, incident)) == 5
    assert (api.get(f"runs/{run['id']}/")["state"], disabled(azure, stable)) == ("Stopped", True)
    assert azure.get(stable)["properties"]["channel"] == "NodeImage"
    assert world.writes(method="PATCH") == []
    assert api.one("audit", action="incident.stop")["reason"] == "Outage"
    assert announced("incident") == ["ada stopped everything: Outage"]


def test_it_finds_what_started_since_the_last_read(world, azure, api, shop):
    stable = profile(world, shop, disabled=True)
    run = azure.add_run(shop.arm_id, start=True)
    azure.edit(stable, disabled=False)

    incident = api.post("incidents/", reason="Outage", fleet=shop.id)
    world.work()

    assert results(api, incident)["Stop run run on shop"] == "done"
    assert (azure.run(run).state, disabled(azure, stable)) == ("Stopping", True)


def test_it_keeps_to_the_operators_reach_but_pauses_a_wider_campaign(world, azure, api, shop):
    other = azure.add_fleet("other")
    azure.add_member(other, "elsewhere")
    theirs = azure.add_profile(other, "stable")
    ours = profile(world, shop)
    world.sync()
    fleets = [{"fleet": each["id"]} for each in api.all("fleets")]
    plan = {"name": "Spring", "kubernetes_version": "1.36.3", "deadline": "2027-06-01"}
    campaign = f"campaigns/{api.post('campaigns/', 201, fleets=fleets, **plan)['id']}/"
    api.client.post(f"/api/v1/{campaign}start/")
    assert api.get(campaign)["state"] == "running"
    local = world.api("operator", scope=shop.arm_id)
    world.api("approver").post("incidents/", 403, reason="Outage")
    local.post("incidents/", 400, reason="Outage", fleet=api.one("fleets", name="other")["id"])

    incident = local.post("incidents/", reason="Outage")
    world.work()

    assert (disabled(azure, ours), disabled(azure, theirs)) == (True, False)
    assert (api.get(campaign)["state"], world.writes("/start")) == ("paused", [])
    world.api("admin", scope=other).get(f"incidents/{incident['id']}/", 404)


def test_a_freeze_neither_blocks_it_nor_restores_after_it(world, azure, api, shop):
    stable = profile(world, shop)
    shop.launch()
    world.work()
    freeze(api, lasts=30)
    world.work()

    api.post("incidents/", reason="Outage")
    world.work(2)
    world.wait(minutes=31)

    assert (disabled(azure, stable), len(world.writes("/start"))) == (True, 1)


def test_a_nexus_upgrade_is_cancelled_only_if_it_has_not_gone_out(world, azure, api):
    for name in ("sent", "unsent"):
        azure.add_nexus_cluster(name)
    world.sync()
    for name in ("sent", "unsent"):
        world.work(2)
        cluster = api.one("clusters", name=name)["id"]
        api.post(f"clusters/{cluster}/upgrade/", kubernetes_version="v1.34.3-2")

    incident = api.post("incidents/", reason="Outage")
    world.work(2)

    assert list(results(api, incident).values()) == ["failed", "done"]
    assert len(world.writes(method="PATCH")) == 1


def test_the_page_shows_a_failure_as_one(world, azure, pages, shop, settings):
    profile(world, shop)
    azure.fail("PUT", "autoUpgradeProfiles", status=403)
    dialog = f"/incidents/new/?fleet={shop.id}"
    world.pages("approver").text(dialog, 403)
    pages.text("/incidents/new/?fleet=", 404)
    settings.READ_ONLY = True
    assert "read-only" in pages.post(dialog, {"reason": "Outage"}).text
    settings.READ_ONLY = False

    url = pages.post(dialog, {"reason": "<i>Outage</i>"}).url
    world.work(2)

    page = pages.text(url)
    assert "status 403" in page
    assert "Failed" in page.partition("<h1>")[2].partition("</h1>")[0]
    assert "&lt;i&gt;Outage" in pages.text("/freezes/")
