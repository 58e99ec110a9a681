from datetime import timedelta

from playwright.sync_api import expect

from tests.estates import GATE

PASSWORD = "correct horse battery"
ADD_BO = f"""
from apps.accounts.services import add_user
add_user(name="bo", role="approver", password="{PASSWORD}")
"""


def test_two_people_approve_one_gate_and_one_rejects_the_next(installation, browser, page):
    azure = installation.azure
    fleet = azure.add_fleet("shop")
    stages = []
    for name in ("staging", "prod"):
        azure.add_member(fleet, name, name, duration=timedelta(seconds=1))
        stages.append(
            {
                "name": name,
                "groups": [{"name": name}],
                "beforeGates": [GATE | {"displayName": name}],
            }
        )
    run = azure.add_run(fleet, stages=stages, start=True)
    installation.run("shell", "-c", ADD_BO)
    server = installation.serve_as_admin(page)
    expect(page.get_by_role("link", name="Review")).to_be_visible()

    page.get_by_role("link", name="Settings").click()
    page.get_by_role("link", name="New policy").click()
    page.get_by_label("Name").fill("Change board")
    page.get_by_label("Applies to").select_option(label="fleet shop")
    page.get_by_label("A change ticket is needed").check()
    page.get_by_role("button", name="Save policy").click()
    expect(page.get_by_role("heading", name="Change board")).to_be_visible()

    page.get_by_role("link", name="Approvals").click()
    expect(page.get_by_text("0 of 2")).to_be_visible()
    page.get_by_role("link", name="Approve", exact=True).click()
    page.get_by_label("Change ticket").fill("CHG-7")
    page.get_by_role("dialog").get_by_role("button", name="Approve").click()
    expect(page.get_by_role("article").get_by_role("button", name="Approve")).to_be_disabled()
    expect(page.get_by_text("You have approved this. It stands at 1 of 2")).to_be_visible()
    assert azure.member_states(run)["staging"] == "NotStarted"

    phone = browser.new_page(viewport={"width": 390, "height": 800})
    phone.goto(f"{server.url}/approvals/")
    phone.get_by_label("Username").fill("bo")
    phone.get_by_label("Password").fill(PASSWORD)
    phone.get_by_role("button", name="Sign in").click()
    phone.get_by_role("link", name="Approve", exact=True).click()
    expect(phone.get_by_label("Change ticket")).to_have_value("CHG-7")
    phone.get_by_role("dialog").get_by_role("button", name="Approve").click()

    expect(phone.get_by_role("heading", name="prod", exact=True)).to_be_visible()
    phone.get_by_role("link", name="Reject").click()
    phone.get_by_label("Reason").fill("Latency is up")
    phone.get_by_role("button", name="Reject and stop the run").click()

    expect(page.get_by_text("Rejected by bo")).to_be_visible()
    page.goto(f"{server.url}/runs/1/")
    expect(page.locator(".headline")).to_contain_text("Stopped: 1 upgraded, 1 not reached")
    expect(page.get_by_role("link", name="Restart")).to_have_count(0)
