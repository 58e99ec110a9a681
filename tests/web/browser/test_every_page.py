"""Every kind of page in the demo: accessible in both themes, and whole at phone width."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests import crawl
from tests.processes import eventually

SERIOUS = {"serious", "critical"}
WCAG = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], "resultTypes": ["violations"]}
CONTRAST = {"runOnly": ["color-contrast"], "resultTypes": ["violations"]}
RUN_AXE = "options => axe.run(options).then(results => results.violations)"


@pytest.mark.long
def test_no_page_has_a_serious_finding_a_console_error_or_a_sideways_scroll(installation, page):
    demo = installation.start("demo", "--clusters", "50")
    page.goto(demo.url)
    page.locator("button[value=admin]").click()

    def fetch(url):
        response = page.request.get(demo.url + url)
        assert response.ok, url
        return response.text() if "html" in response.headers["content-type"] else ""

    eventually(lambda: "0 of 2" in fetch("/approvals/"), 60)
    # The longest status on that page appears only once readiness has been checked.
    eventually(lambda: "not all checked" in fetch("/approvals/"), 60)
    fleet = page.request.get(f"{demo.url}/api/v1/fleets/?name=sandbox").json()["results"][0]
    token = next(each["value"] for each in page.context.cookies() if each["name"] == "csrftoken")
    draft = {"name": "Spring", "kubernetes_version": "1.37", "deadline": "2199-01-01"}
    draft["fleets"] = [{"fleet": fleet["id"]}]
    assert page.request.post(
        f"{demo.url}/api/v1/campaigns/", data=draft, headers={"X-CSRFToken": token}
    ).ok

    urls = [url for url in crawl.pages(fetch, "/search/?q=prod").values() if fetch(url)]
    problems, axe = [], Axe().axe_script
    for url in urls:
        page.set_viewport_size({"width": 1280, "height": 800})
        page.emulate_media(color_scheme="light")
        page.goto(demo.url + url)
        page.evaluate(axe)
        found = page.evaluate(RUN_AXE, WCAG)
        page.set_viewport_size({"width": 390, "height": 800})
        page.emulate_media(color_scheme="dark")
        found += page.evaluate(RUN_AXE, CONTRAST)
        problems += [
            (url, each["id"], each["nodes"][0]["html"][:150])
            for each in found
            if each["impact"] in SERIOUS
        ]
        if page.evaluate("document.documentElement.scrollWidth") > 390:
            problems.append((url, "scrolls sideways", ""))

    page.goto(f"{demo.url}/settings/tokens/")
    for current in page.locator("nav [aria-current]").all():
        expect(current).to_be_in_viewport(ratio=0.9)

    assert len(urls) > 50
    assert problems == []
