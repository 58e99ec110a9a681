import json
import re
from datetime import timedelta

from playwright.sync_api import expect


def create_fleet(page):
    page.get_by_role("link", name="Fleets", exact=True).click()
    page.get_by_role("link", name="New fleet").click()
    dialog = page.get_by_role("dialog")
    for label, text in {"Name": "shop", "Resource group": "ops", "Location": "westeurope"}.items():
        dialog.get_by_label(label, exact=True).fill(text)
    dialog.get_by_role("button", name="Create fleet").click()
    expect(page.get_by_role("heading", name="shop")).to_contain_text("Ready")


def join(page, group, *clusters):
    page.get_by_role("link", name="Join clusters").click()
    for name in clusters:
        page.get_by_label(f"Tick {name}").check()
    page.get_by_role("button", name="Continue").click()
    page.get_by_role("dialog").get_by_label("Group").fill(group)
    page.get_by_role("button", name="Join", exact=True).click()
    expect(page.locator("#batch")).to_contain_text(f"{len(clusters)} of {len(clusters)} done")
    page.get_by_role("link", name="Back to the members").click()


def expect_stages(page, *names):
    for index, name in enumerate(names):
        expect(page.get_by_label("Stage name").nth(index)).to_have_value(name)


def build_strategy(page):
    page.get_by_role("link", name="Strategies").click()
    page.get_by_role("link", name="Import").click()
    stages = [{"name": "prod", "groups": [{"name": "prod"}]}]
    data = json.dumps({"name": "gated", "stages": stages}).encode("utf-16")
    page.get_by_label("File").set_input_files({"name": "s.json", "mimeType": "", "buffer": data})
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_label("Name", exact=True)).to_have_value("gated")
    expect(page.locator("#left-out")).to_contain_text("web-1")

    # Typing goes on undisturbed while previews come back, here with an error and then without.
    page.get_by_role("button", name="Stage", exact=True).press("Enter")
    name = page.get_by_label("Stage name").nth(1)
    expect(name).to_be_focused()
    page.keyboard.type("first-")
    expect(name).to_have_accessible_description(re.compile("no hyphen at either end"))
    page.keyboard.type("wave")
    expect(page.locator("[aria-invalid]")).to_have_count(0)
    expect(page.locator("#left-out")).to_be_hidden()

    page.get_by_role("button", name="Move stage first-wave earlier").press("Enter")
    expect_stages(page, "first-wave", "prod")
    later = page.get_by_role("button", name="Move stage first-wave later")
    page.keyboard.press("Tab")
    expect(later).to_be_focused()
    page.keyboard.press("Enter")
    expect_stages(page, "prod", "first-wave")
    expect(later).to_be_focused()
    prod = page.get_by_role("region", name="Stage prod")
    page.get_by_text("Stage 2", exact=True).drag_to(prod)
    expect_stages(page, "first-wave", "prod")

    prod.get_by_text("Add a gate").first.click()
    prod.get_by_role("button", name="Approval before").click()
    expect(page.get_by_label("Gate name")).to_be_focused()
    page.keyboard.type("Release")
    group = prod.get_by_role("group", name="Group prod")
    group.get_by_text("Limits and selector").click()
    group.get_by_label("At once").fill("100%")
    expect(group).to_contain_text("2 at once (100%)")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="gated")).to_be_visible()


def test_from_no_fleet_to_a_gated_run(installation, page):
    azure, warnings = installation.azure, []
    names = ("web-1", "web-2", "web-3")
    clusters = [azure.add_cluster(name, duration=timedelta(seconds=1)) for name in names]
    installation.run("sync")
    server = installation.serve_as_admin(page)
    page.on("dialog", lambda warning: (warnings.append(warning.type), warning.accept()))

    create_fleet(page)
    join(page, "canary", "web-1")
    join(page, "prod", "web-2", "web-3")
    build_strategy(page)

    page.get_by_role("link", name="New run").click()
    page.get_by_role("button", name="Review").click()
    page.get_by_role("button", name="Start now").click()
    expect(page.locator("#tile-web-1")).to_contain_text("Completed")
    expect(page.locator(".gate.open")).to_contain_text("Release")
    expect(page.locator("#tile-web-2")).to_contain_text("Not started")
    page.get_by_role("link", name="Approve", exact=True).click()
    page.get_by_role("button", name="Approve").click()

    expect(page.locator("#run h1")).to_contain_text("Verified")
    assert {azure.cluster(each).version.minor for each in clusters} == {36}
    assert warnings == []
    assert "Traceback" not in server.output()
