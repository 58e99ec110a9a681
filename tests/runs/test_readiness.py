import pytest

from apps.simulator.clusters import Pool
from tests.estates import MEMBERS, members_of


@pytest.fixture
def preview(world, api, shop):
    """The findings once the evidence that a first preview asks for has been read."""

    def preview(**changes):
        api.post("previews/", 200, **{**shop.fields, **changes})
        world.work()
        answer = api.post("previews/", 200, **{**shop.fields, **changes})
        assert answer["reads_outstanding"] == 0
        return {(f["code"], f["severity"], f["member"]) for f in answer["findings"]}

    return preview


@pytest.fixture
def stopped(world, shop):
    world.azure.change_cluster(shop.clusters["prod-1"], stopped=True)
    world.sync()


def test_what_has_not_been_read_is_unknown_and_a_preview_writes_nothing(world, api, shop):
    findings = api.post("previews/", 200, **shop.fields)["findings"]
    world.work()

    assert {(each["code"], each["severity"]) for each in findings} == {
        ("quota", "unknown"),
        ("insight", "unknown"),
    }
    assert world.writes() == api.all("operations") == []


def test_a_healthy_fleet_has_no_finding_once_aks_has_evaluated_it(world, api, shop, preview):
    assert {code for code, _, _ in preview()} == {"insight"}

    api.post("previews/evaluate/", **shop.fields)
    world.work()

    assert preview() == set()


def test_quota_subnets_and_insights_are_read_from_azure(world, azure, api, shop, preview):
    tight = [Pool("system", 3, subnet=azure.add_subnet("tight", free=0))]
    azure.add_member(shop.arm_id, "cramped", "prod", pools=tight)
    azure.add_member(shop.arm_id, "poor", "prod", region="eastus")
    azure.set_quota(0, region="eastus")
    azure.change_cluster(shop.clusters["prod-1"], blocking_budget=True)
    world.sync()
    api.post("previews/evaluate/", **shop.fields)

    assert {each for each in preview() if each[1] == "block"} == {
        ("subnet", "block", "cramped"),
        ("quota", "block", "poor"),
        ("insight", "block", "prod-1"),
    }


def test_evidence_that_azure_refuses_stays_unknown_and_blocks_nothing(
    world, azure, api, shop, preview
):
    azure.fail("GET", "Microsoft.Compute", status=403, times=None)

    assert ("quota", "unknown", "prod-1") in preview()
    shop.launch()
    world.work()
    assert api.one("runs")["state"] == "Running"


def test_a_blocker_refuses_a_launch_but_not_a_saved_run(api, shop, stopped):
    refusal = api.refusal("runs/", **shop.fields, name="spring", start=True)

    assert "cluster_stopped" in refusal
    assert "prod-1" in refusal
    assert api.all("runs") == []
    shop.launch(start=False)


def test_excluding_the_blocked_members(world, api, shop, stopped):
    run = shop.launch(exclude_blocked=True)
    world.work()

    run = api.get(f"runs/{run['id']}/")
    assert (run["state"], run["excluded"]) == ("Running", ["prod-1"])


def test_a_waiver_needs_a_reason_and_is_recorded(world, api, shop, stopped):
    shop.launch(waiver=" ", status=409)
    run = shop.launch(waiver="It starts at noon")
    world.work()

    run = api.get(f"runs/{run['id']}/")
    assert (run["state"], run["blockers"]) == ("Running", [])
    assert [(each["member"], each["waived_by"]) for each in run["waivers"]] == [("prod-1", "ada")]
    assert api.one("audit", action="run.waive")["reason"] == "It starts at noon"


def test_the_check_just_before_the_start_finds_what_our_copy_lacked(
    world, azure, api, shop, stopped
):
    run = shop.launch(waiver="It starts at noon")
    azure.change_cluster(shop.clusters["prod-2"], stopped=True)
    world.work(8)

    error = api.one("operations")["error"]
    assert ("prod-2" in error, "prod-1" in error) == (True, False)
    assert world.writes("/start") == []

    api.post(f"runs/{run['id']}/start/", 409)
    api.post(f"runs/{run['id']}/start/", exclude_blocked=True)
    world.work(8)
    assert members_of(api.get(f"runs/{run['id']}/"))["prod-2"]["reason"] == "excluded"
    assert len(world.writes("/start")) == 1


def test_a_start_that_waited_out_an_outage_is_checked_again(world, azure, api, shop):
    outage = azure.fail("POST", "/start$", status=401, times=None)
    shop.launch()
    world.work(10)
    azure.change_cluster(shop.clusters["prod-2"], stopped=True)
    outage.times = outage.strikes
    world.wait(hours=6)

    assert "cluster_stopped" in api.one("operations")["error"]
    assert world.writes("/start") == []


def test_two_runs_may_not_share_a_member_even_before_either_has_started(world, api, shop):
    shop.launch(exclude=["prod-2"])
    others = [name for name in MEMBERS if name != "prod-2"]

    assert "overlapping_run" in api.refusal("runs/", **shop.fields, name="b", start=True)
    world.work()
    assert "overlapping_run" in api.refusal("runs/", **shop.fields, name="b", start=True)
    shop.launch(name="b", exclude=others)


def test_a_blocker_is_raised_before_the_run_reaches_the_member(world, azure, api, pages, shop):
    url = f"runs/{shop.launch()['id']}/"
    world.work(8)
    assert api.get(url)["blockers"] == []

    azure.change_cluster(shop.clusters["prod-1"], stopped=True)
    world.wait(minutes=4)
    world.wait(seconds=30)

    assert [each["member"] for each in api.get(url)["blockers"]] == ["prod-1"]
    assert "heading for a blocker" in pages.text(f"/{url}")
    assert "blocker ahead" in pages.text("/").partition("Active runs")[0]


def test_an_approval_shows_a_check_made_since_its_gate_opened(world, azure, api, pages, shop):
    shop.launch()
    world.work()
    world.wait(minutes=29)
    azure.change_cluster(shop.clusters["prod-2"], stopped=True)
    world.wait(minutes=1)
    world.work()

    gate = api.one("gates")
    assert [each["code"] for each in gate["blockers"]] == ["cluster_stopped"]
    assert gate["checked_at"] >= gate["opened_at"]
    card = pages.text("/approvals/")
    assert "Cluster stopped" in card
    assert "Checked since this gate opened" in card


def test_os_sku_past_its_last_minor_blocks_a_run_that_would_fail(world, azure, api):
    pools = [Pool(count=1, os_sku="AzureLinux3")]
    azure.add_member(azure.add_fleet("linux"), azure.add_cluster("web", "1.36.3", pools=pools))
    world.sync()
    fields = {"fleet": api.one("fleets")["id"], "name": "spring", "start": True}
    fields |= {"upgrade_type": "Full", "kubernetes_version": "1.37.1"}

    assert "(os_unsupported): web" in api.refusal("runs/", **fields)
    api.post("runs/", **fields, waiver="Confirm that Azure rejects it")
    world.work()
    world.wait(minutes=15)

    assert api.one("runs")["state"] == "Failed"
