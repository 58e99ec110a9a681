"""Names and labels stay legible on a 1280 px screen."""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.estates import GATE

COUNT_LINES = """element => {
    const range = document.createRange();
    range.selectNodeContents(element.lastChild);
    return range.getClientRects().length;
}"""
IS_CLIPPED = "element => element.scrollWidth > element.clientWidth"
FREEZE_NAME = "Year-end financial close"


def test_group_names_and_calendar_labels_are_legible_at_1280_px(installation, page):
    azure = installation.azure
    fleet = azure.add_fleet("shop")
    stages = []
    for name in ("canary-westeurope", "staging-westeurope", "prod-westeurope", "prod-eastus"):
        azure.add_member(fleet, name, name, duration=timedelta(0), stuck_pools={"system"})
        stages.append({"name": name, "groups": [{"name": name}]})
    stages[-1]["beforeGates"] = [GATE]
    azure.add_run(fleet, stages=stages, start=True)
    page.set_viewport_size({"width": 1280, "height": 800})
    server = installation.serve_as_admin(page)
    expect(page.get_by_role("link", name="Review")).to_be_visible()

    page.goto(f"{server.url}/runs/1/")
    expect(page.locator(".group").get_by_text("Completed, 1 behind")).to_have_count(3)
    names = page.locator(".group h4, .tile span").all()
    assert [name.evaluate(COUNT_LINES) for name in names] == [1] * 8

    start = datetime.now(UTC) + timedelta(days=2)
    freeze = {"name": FREEZE_NAME, "starts_at": start.isoformat()}
    freeze["ends_at"] = (start + timedelta(days=2)).isoformat()
    token = next(c["value"] for c in page.context.cookies() if c["name"] == "csrftoken")
    headers = {"X-CSRFToken": token}
    assert page.request.post(f"{server.url}/api/v1/freezes/", data=freeze, headers=headers).ok
    page.goto(f"{server.url}/calendar/?day={start.date()}")
    event = page.locator(".month .event", has_text=FREEZE_NAME).first
    assert not event.evaluate(IS_CLIPPED)
    assert not event.locator("span").evaluate(IS_CLIPPED)
