from datetime import timedelta

from playwright.sync_api import expect

from tests.estates import MEMBERS, STAGES


def test_launch_watch_approve_and_finish(installation, page):
    azure = installation.azure
    fleet = azure.add_fleet("shop")
    for name, group in MEMBERS.items():
        azure.add_member(fleet, name, group, duration=timedelta(seconds=3))
    azure.add_strategy(
        fleet, "staged", [{**stage, "afterStageWaitInSeconds": 0} for stage in STAGES]
    )
    installation.run("sync")
    server = installation.serve_as_admin(page)
    page.get_by_text("ada").first.click()
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill("correct horse battery")
    page.get_by_role("button", name="Sign in").click()

    page.get_by_role("link", name="New run").click()
    page.get_by_role("link", name="shop").click()
    page.get_by_role("checkbox", name="prod-2").check()
    expect(page.get_by_role("heading", name="on 3 members")).to_be_visible()
    page.get_by_role("button", name="Review").click()
    page.get_by_role("button", name="Start now").click()
    page.wait_for_url("**/runs/1/")
    page.evaluate("window.neverReloaded = true")

    prod = page.locator("#tile-prod-1")
    expect(prod).to_contain_text("Not started")
    prod.press("Enter")
    panel = page.get_by_role("complementary")
    expect(panel).to_contain_text("Behind a gate")
    expect(page.locator("#tile-staging-1")).to_contain_text("Completed")
    expect(panel).to_be_focused()
    page.keyboard.press("Escape")
    expect(prod).to_be_focused()

    page.get_by_role("link", name="Approve", exact=True).click()
    page.get_by_label("Comment").fill("Staging looks good")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    prod.focus()

    expect(prod).to_contain_text("Completed")
    expect(page.locator(".headline")).to_contain_text("3 upgraded, 1 skipped")
    expect(prod).to_be_focused()
    assert page.evaluate("window.neverReloaded")
    assert "Traceback" not in server.output()
