import csv
import io

from apps.accounts.models import User
from apps.approvals.models import Ballot
from tests.campaigns.support import Campaign, add_fleet
from tests.estates import MEMBERS, TARGET

FORMULA = '=HYPERLINK("x") <b>fine</b>'


def pick(report, section, *columns):
    return [tuple(row[name] for name in columns) for row in report["sections"][section]]


def protect(api, shop):
    fields = {"scope": shop.arm_id, "stage": "prod", "needs_verified": True, "needs_ticket": True}
    return api.post("policies/", 201, name="Production", **fields)


def test_a_report_stays_whole_when_its_run_policy_and_people_are_gone(world, azure, api, shop):
    policy = protect(api, shop)
    run, gate = shop.at_gate(by=world.api("operator", name="al"))
    world.work(8)
    for name in ("bo", "cy"):
        voter = world.api("approver", name=name)
        voter.post(f"gates/{gate['id']}/approve/", comment=FORMULA, ticket="CHG-7")
    world.work(8)
    world.wait(minutes=11)
    world.work(8)
    path = f"runs/{run['id']}/report/"
    whole = api.get(path)

    assert (whole["summary"]["outcome"], whole["summary"]["requested_by"]) == ("verified", "al")
    assert ("prod", "", "Release to production") in pick(
        whole, "plan", "stage", "group", "gates_before"
    )
    assert pick(whole, "ballots", "state", "policies") == [("approved", "Production: 2 of 2")]
    assert pick(whole, "votes", "voter", "ticket") == [("bo", "CHG-7"), ("cy", "CHG-7")]
    assert ("Earlier stages are verified", "pass") in pick(whole, "checks", "check", "result")
    assert pick(whole, "members", "member", "result") == [(name, "verified") for name in MEMBERS]
    assert all(TARGET in text for [text] in pick(whole, "members", "evidence"))
    assert all(all(times) for times in pick(whole, "forecast", "p50", "actual"))
    assert ("run", "Completed") in pick(whole, "timeline", "level", "state")

    azure.delete(shop.run_arm_id)
    azure.change_cluster(shop.clusters["prod-1"], version="1.37.1")
    api.delete(f"policies/{policy['id']}/", 204)
    User.objects.filter(username__in=["al", "bo", "cy"]).delete()
    world.sync()
    shop.launch(start=False, kubernetes_version="1.37.1")
    world.wait(minutes=10)

    later = api.get(path)
    assert later["sections"]["audit"].pop()["action"] == "run.deleted_outside"
    assert later["sections"] == whole["sections"]
    assert later["summary"]["deleted_at"]

    pages = world.pages("viewer", scope=shop.arm_id)
    page = pages.text(f"/{path}")
    assert ("&lt;b&gt;fine" in page, "<b>fine" in page, "CHG-7" in page) == (True, False, True)
    for text in (pages.text(f"/{path}?format=csv"), api.get(path, download="csv")):
        votes = [row[4:7] for row in csv.reader(io.StringIO(text)) if row[1:2] == ["votes"]]
        assert votes == [[name, "CHG-7", f"'{FORMULA}"] for name in ("bo", "cy")]
    assert pages.get(f"/{path}?format=json").json()["sections"].keys() == whole["sections"].keys()


def test_findings_waivers_and_an_override_are_shown(world, azure, api, pages, shop):
    protect(api, shop)
    azure.change_cluster(shop.clusters["prod-1"], stopped=True)
    world.sync()
    run, _ = shop.at_gate(waiver="It starts at noon")
    ballot = api.one("approvals", state="open")
    api.post(f"approvals/{ballot['id']}/override/", comment="Under attack")

    report = api.get(f"runs/{run['id']}/report/")
    assert ("block", "prod-1") in pick(report, "findings", "severity", "member")
    assert pick(report, "waivers", "waived_by", "reason") == [("ada", "It starts at noon")]
    assert pick(report, "ballots", "override", "closed_by", "reason") == [
        (True, "ada", "Under attack")
    ]
    assert "Override</span>" in pages.text(f"/runs/{run['id']}/report/")


def test_a_run_that_went_round_fleetweb_does_not_look_checked(world, azure, api, shop):
    run = azure.add_run(shop.arm_id, strategy=shop.strategy_arm_id, start=True)
    world.wait(minutes=31)
    azure.approve(run)
    world.sync()

    report = api.get(f"runs/{api.one('runs')['id']}/report/")
    assert report["notes"]["findings"].startswith("Not checked")
    assert report["summary"]["outcome"] == "unverified"
    assert pick(report, "gates", "approved_outside") == [(True,)]
    assert ("prod-1", "unverified") in pick(report, "members", "member", "result")


def test_a_campaigns_report_holds_those_of_its_runs(world, api, pages):
    shop, _ = add_fleet(world, api, a="1.36.1")
    campaign = Campaign(world, api, shop)
    campaign.do("start")
    campaign.until("completed")
    path = f"campaigns/{campaign['id']}/report/"

    report = api.get(path)
    assert pick(report, "clusters", "cluster", "result") == [("a", "verified")]
    assert ("ada", "campaign.start") in pick(report, "audit", "actor", "action")
    [run] = report["runs"]
    assert pick(run, "members", "member", "result") == [("a", "verified")]
    assert run["title"] in pages.text(f"/{path}")
    assert f"{run['title']},members,a," in api.get(path, download="csv")

    stranger = {"scope": "/subscriptions/other"}
    for each in (path, f"runs/{run['summary']['id']}/report/"):
        world.api(**stranger).get(each, 404)
        world.pages(**stranger).text(f"/{each}", 404)
    api.get(path, 400, download="xml")


def test_step_report_tells_excluded_clusters_from_those_not_due(world, api):
    fleet, _ = add_fleet(world, api, pilot="1.36.1", current="1.37.1", legacy="1.36.1")
    campaign = Campaign(world, api, fleet)
    legacy_id = api.one("clusters", name="legacy")["id"]
    campaign.do("exclude", 200, clusters=[legacy_id], comment="Retires in May.")
    campaign.do("start")
    campaign.until("completed")

    [report] = api.get(f"{campaign.url}report/")["runs"]

    results = dict(pick(report, "members", "member", "result"))
    assert results == {"pilot": "verified", "current": "not due", "legacy": "excluded"}
    assert ("legacy", "Excluded by ada. Retires in May.") in pick(
        report, "members", "member", "evidence"
    )
    assert report["summary"]["excluded"] == 1


def test_report_lists_only_checks_that_the_policy_asked_for(world, api, shop):
    protect(api, shop)
    run, gate = shop.at_gate()
    world.work(8)
    path, expected = f"runs/{run['id']}/report/", [("Earlier stages are verified", "pass")]
    assert pick(api.get(path), "checks", "check", "result") == expected
    for _ in range(2):
        world.api("approver").post(f"gates/{gate['id']}/approve/", ticket="CHG-7")

    # Earlier releases stored the other built-in check too.
    ballot = Ballot.objects.get()
    ballot.results["No new blocker"] = ["inconclusive", "Not read.", ballot.created_at.isoformat()]
    ballot.save()

    assert pick(api.get(path), "checks", "check", "result") == expected
