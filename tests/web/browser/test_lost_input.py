"""Input survives slow responses, reloads, double clicks, Back and an expired sign-in."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import requests
from playwright.sync_api import expect

from tests.estates import TARGET
from tests.web.browser.slow_page import MEMBER_NAMES
from tests.web.submissions import read_form

RUN_URL = re.compile(r"/runs/\d+/$")
FREEZE_URL = re.compile(r"/freezes/\d+/$")
FREEZE_TIMES = {"starts_at": "2190-06-01T00:00", "ends_at": "2190-06-02T00:00"}


@pytest.fixture
def page(slow_page):
    return slow_page.page


def open_new_run(slow_page, fleet="shop"):
    slow_page.page.goto(f"/runs/new/{slow_page.get_id('fleets', name=fleet)}/")


def get_exclusion(page, name):
    return page.get_by_role("checkbox", name=name, exact=True)


def review_exclusions(page):
    page.get_by_role("button", name="Review").click()
    expect(page.get_by_role("button", name="Save without starting")).to_be_visible()
    return sorted(page.locator(".names s").all_inner_texts())


def fill_freeze(page, name):
    page.goto("/freezes/new/")
    for field, value in {"name": name, **FREEZE_TIMES}.items():
        page.locator(f"[name={field}]").fill(value)


def count_named(slow_page, collection, name):
    return [row["name"] for row in slow_page.list_rows(collection)].count(name)


def submit_twice(page, button_name):
    """The first POST reaches the server, but its response is dropped, as on a double click."""

    def duplicate_post(route):
        if route.request.method == "POST" and route.request.is_navigation_request():
            route.fetch(max_redirects=0)
        route.continue_()

    page.route("**/*", duplicate_post)
    page.get_by_role("button", name=button_name).click()


# New run


def test_exclusions_ticked_during_preview_are_kept(slow_page, page):
    open_new_run(slow_page)
    expected = MEMBER_NAMES[:12]
    last_checkbox = get_exclusion(page, expected[-1]).element_handle()
    # Each of these is ticked after a preview was requested, just before its response is applied.
    page.evaluate(
        """names => document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
            if (detail.requestConfig.verb !== "post" || !names.length) return;
            document.getElementById(`exclude-${names.shift()}`).click();
        })""",
        expected[9:],
    )

    for name in expected[:9]:
        get_exclusion(page, name).check()

    expect(page.get_by_role("heading", name="on 2 members")).to_be_visible()
    # A checkbox that is replaced between mousedown and mouseup receives no click.
    assert last_checkbox.evaluate("checkbox => checkbox.isConnected")
    assert review_exclusions(page) == expected


def test_review_uses_current_ticks_when_preview_is_stale(slow_page, page):
    open_new_run(slow_page)
    get_exclusion(page, "east-0").check()
    expect(page.get_by_role("heading", name="on 13 members")).to_be_visible()

    get_exclusion(page, "east-0").uncheck()
    get_exclusion(page, "west-0").check()

    assert review_exclusions(page) == ["west-0"]


def test_exclusion_survives_strategy_that_omits_member(slow_page, page):
    open_new_run(slow_page)
    get_exclusion(page, "west-0").check()

    page.get_by_label("Strategy").select_option(label="east-only")
    expect(page.get_by_role("heading", name="on 7 members")).to_be_visible()
    page.get_by_label("Strategy").select_option(label="west-first")

    expect(page.get_by_role("heading", name="on 13 members")).to_be_visible()
    assert review_exclusions(page) == ["west-0"]


def test_reload_and_back_keep_strategy_exclusions_and_name(slow_page, page):
    open_new_run(slow_page)
    page.get_by_label("Name").fill("reloaded")
    page.get_by_label("Strategy").select_option(label="east-only")
    expect(page.get_by_role("heading", name="on 7 members")).to_be_visible()
    get_exclusion(page, "east-3").check()

    for navigate in (page.reload, page.go_back):
        navigate()
        expect(page.get_by_role("heading", name="on 6 members")).to_be_visible()
        expect(page.get_by_label("Name")).to_have_value("reloaded")
        expect(page.locator("[name=strategy] :checked")).to_have_text("east-only")
        assert review_exclusions(page) == ["east-3"]


def test_fit_proposal_is_in_viewport_and_deadline_is_saved(slow_page, page):
    deadline = datetime.now(UTC) + timedelta(hours=12)
    open_new_run(slow_page)
    page.get_by_label("Name").fill("fitted")
    page.get_by_text("Deadline and assumptions").click()
    page.get_by_label("Deadline").fill(f"{deadline:%Y-%m-%dT%H:%M}")
    page.get_by_label("Minutes a cluster").fill("120")

    page.get_by_role("button", name="Fit my deadline").click()
    proposal = page.get_by_role("button", name="Use these limits")
    expect(proposal).to_be_in_viewport(ratio=1)
    proposal.click()
    page.get_by_role("button", name="Review").click()
    expect(page.get_by_text("its own stages")).to_be_visible()
    page.get_by_role("button", name="Save without starting").click()

    page.wait_for_url(RUN_URL)
    [run] = slow_page.list_rows("runs", name="fitted")
    assert run["deadline"] == f"{deadline:%Y-%m-%dT%H:%M}:00Z"


def test_negative_minutes_replace_forecast_with_error(slow_page, page):
    fleet = slow_page.get_id("fleets", name="shop")
    fields = {"fleet": fleet, "upgrade_type": "Full", "kubernetes_version": TARGET}
    run = slow_page.call_api("POST", "runs/", name="minutes", **fields)
    slow_page.wait_until(lambda: slow_page.list_rows("runs", name="minutes", state="NotStarted"))
    page.goto(f"/runs/{run['id']}/outlook/")

    page.get_by_label("Minutes to approve").fill("-5")
    page.keyboard.press("Tab")

    expect(page.get_by_role("alert")).to_contain_text("Minutes to approve")
    expect(page.get_by_text("Likely finish")).to_be_hidden()


# Stale dialogs


def test_start_dialog_succeeds_after_plan_changed(shared_server, slow_page, page):
    def stop_cluster(name):
        shared_server.azure.change_cluster(shared_server.clusters["pair", name], stopped=True)
        slow_page.call_api("POST", "sync/")
        slow_page.wait_until(lambda: name in list_blocked_members())

    def list_blocked_members():
        findings = slow_page.call_api("POST", "previews/", **fields)["findings"]
        return [finding["member"] for finding in findings if finding["severity"] == "block"]

    fleet = slow_page.get_id("fleets", name="pair")
    fields = {"fleet": fleet, "upgrade_type": "Full", "kubernetes_version": TARGET}
    run = slow_page.call_api("POST", "runs/", name="stale", **fields)
    slow_page.wait_until(lambda: slow_page.list_rows("runs", name="stale", state="NotStarted"))
    stop_cluster("east-0")
    page.goto(f"/runs/{run['id']}/")
    page.get_by_role("link", name="Start", exact=True).click()
    dialog = page.get_by_role("dialog")
    dialog.locator("[name=waiver]").fill("They start at noon")
    stop_cluster("west-0")

    dialog.get_by_role("button", name="Start run").click()
    expect(dialog).to_contain_text("The plan changed")
    expect(dialog.locator(".causes")).to_contain_text("west-0")
    expect(dialog.locator("[name=waiver]")).to_have_value("They start at noon")
    for checkbox in dialog.locator("[name=waive][type=checkbox]").all():
        checkbox.check()
    # The second click of a double click must not confirm the new plan.
    page.evaluate("addEventListener('submit', () => (window.isSubmitted = true), true)")
    dialog.get_by_role("button", name="Start run").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert not page.evaluate("window.isSubmitted")
    dialog.get_by_role("button", name="Start run").click()

    expect(dialog).to_be_hidden()
    waivers = slow_page.page.request.get(f"/api/v1/runs/{run['id']}/").json()["waivers"]
    assert {waiver["member"] for waiver in waivers} == {"east-0", "west-0"}


# Duplicate submissions


def test_start_now_twice_shows_run(slow_page, page):
    open_new_run(slow_page, "solo")
    page.get_by_label("Name").fill("twice")
    page.get_by_role("button", name="Review").click()

    submit_twice(page, "Start now")

    expect(page).to_have_url(RUN_URL)
    assert count_named(slow_page, "runs", "twice") == 1


def test_save_freeze_twice_creates_one_freeze(slow_page, page):
    fill_freeze(page, "Twice")

    submit_twice(page, "Save freeze")

    expect(page).to_have_url(FREEZE_URL)
    assert count_named(slow_page, "freezes", "Twice") == 1


def test_plan_draft_twice_creates_one_campaign(slow_page, page):
    fleet = slow_page.get_id("fleets", name="shop")
    page.goto(
        f"/campaigns/new/?name=Twice&kubernetes_version=1.36&deadline=2190-01-01&fleet={fleet}"
    )

    submit_twice(page, "Plan a draft")

    expect(page).to_have_url(re.compile(r"/campaigns/\d+/$"))
    assert count_named(slow_page, "campaigns", "Twice") == 1


def test_submit_button_is_disabled_during_submission(page):
    fill_freeze(page, "Disabled")

    is_disabled = page.get_by_role("button", name="Save freeze").evaluate(
        "button => (button.click(), new Promise(done => setTimeout(() => done(button.disabled))))"
    )

    assert is_disabled
    expect(page).to_have_url(FREEZE_URL)


def test_concurrent_duplicates_create_one_freeze(shared_server, slow_page, page):
    url = f"{shared_server.url}/freezes/new/"
    cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
    values = read_form(requests.get(url, cookies=cookies, timeout=60))
    values |= {"name": "Concurrent", **FREEZE_TIMES}

    def post_form(_):
        return requests.post(url, values, cookies=cookies, allow_redirects=False, timeout=60)

    with ThreadPoolExecutor(4) as executor:
        responses = list(executor.map(post_form, range(4)))

    assert len({response.headers["Location"] for response in responses}) == 1
    assert count_named(slow_page, "freezes", "Concurrent") == 1


def test_reloading_subscribe_page_keeps_address_valid(page):
    page.goto("/calendar/subscribe/")
    page.get_by_role("button", name="Make an address").click()
    address = page.get_by_label("Your address").input_value()

    page.reload()

    assert page.request.get(address).status == 200


# Expired sign-in


def test_editor_draft_is_saved_after_signing_in_again(slow_page, page):
    page.on("dialog", lambda warning: warning.dismiss())
    page.goto(f"/fleets/{slow_page.get_id('fleets', name='shop')}/strategies/new/")
    page.get_by_role("button", name="Stage", exact=True).click()
    page.get_by_label("Stage name").fill("typed")
    slow_page.expire_sign_in()
    page.get_by_label("Name", exact=True).fill("kept")
    with page.expect_response(lambda response: "save" in (response.request.post_data or "")):
        page.get_by_role("button", name="Save").click()

    slow_page.sign_in_in_new_tab()
    page.get_by_role("button", name="Save").click()

    expect(page.get_by_role("heading", name="kept")).to_be_visible()
    expect(page.get_by_role("heading", name="typed").first).to_be_visible()


def test_poll_after_expiry_keeps_form(slow_page, page):
    fill_freeze(page, "Polled")
    slow_page.expire_sign_in()

    slow_page.trigger_poll()
    expect(page.get_by_role("alert")).to_contain_text("Your sign-in has expired")
    slow_page.sign_in_in_new_tab()
    page.get_by_role("button", name="Save freeze").click()

    expect(page.get_by_role("heading", name="Polled")).to_be_visible()


def test_form_submitted_after_expiry_is_kept(slow_page, page):
    fill_freeze(page, "Expired")
    slow_page.expire_sign_in()

    page.get_by_role("button", name="Save freeze").click()
    expect(page.get_by_role("heading", name="Your sign-in has expired")).to_be_visible()
    slow_page.sign_in_in_new_tab()
    page.get_by_role("button", name="Submit again").click()

    expect(page).to_have_url(FREEZE_URL)
    assert count_named(slow_page, "freezes", "Expired") == 1


def test_dialog_submitted_after_expiry_is_kept(slow_page, page):
    page.goto("/account/")
    page.get_by_role("link", name="New token").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name").fill("pipeline")
    slow_page.expire_sign_in()

    dialog.get_by_role("button", name="Make token").click()
    expect(dialog.get_by_role("alert")).to_contain_text("Your sign-in has expired")
    slow_page.sign_in_in_new_tab()
    dialog.get_by_role("button", name="Make token").click()

    expect(dialog).to_contain_text("Copy pipeline now")


def test_page_without_input_redirects_to_sign_in_after_expiry(slow_page, page):
    page.goto("/runs/")
    slow_page.expire_sign_in()

    expect(page).to_have_url(re.compile(r"/accounts/login/\?next=/runs/"))


# Lists


def open_members(slow_page):
    slow_page.page.goto(f"/fleets/{slow_page.get_id('fleets', name='bulk')}/")


def test_ticks_survive_search_sort_and_reload(slow_page, page):
    open_members(slow_page)
    page.get_by_label("Tick east-0").check()
    page.get_by_label("Search", exact=True).fill("west-")
    expect(page.get_by_label("Tick east-0")).to_be_hidden()
    page.get_by_label("Tick west-1").check()

    with page.expect_navigation():
        page.locator("#results th a").first.click()
    page.reload()
    page.get_by_role("button", name="Set group or labels").click()

    expect(page.get_by_role("dialog").locator(".names li")).to_have_text(["east-0", "west-1"])
    page.keyboard.press("Escape")
    expect(page.get_by_text("2 ticked, 1 not shown")).to_be_visible()
    page.get_by_role("button", name="Clear ticks").click()
    expect(page.locator("#results :checked")).to_have_count(0)


def test_back_after_bulk_change_shows_current_list(slow_page, page):
    open_members(slow_page)
    page.get_by_label("Tick east-1").check()
    page.get_by_role("button", name="Set group or labels").click()
    page.get_by_role("dialog").get_by_label("Group", exact=True).fill("moved")
    page.get_by_role("dialog").locator("button.submit").click()
    expect(page.locator("#batch")).to_contain_text("1 of 1 done")

    page.go_back()

    expect(page.get_by_role("row", name="east-1")).to_contain_text("moved")
    expect(page.locator("#results :checked")).to_have_count(0)


def test_list_is_refreshed_while_rows_are_ticked(slow_page, page):
    open_members(slow_page)
    page.get_by_label("Tick west-0").check()
    fleet = slow_page.get_id("fleets", name="bulk")
    member = slow_page.get_id("members", fleet=fleet, name="west-0")

    slow_page.call_api("PATCH", f"members/{member}/", group="refreshed")

    expect(page.get_by_role("row", name="west-0")).to_contain_text("refreshed")
    expect(page.get_by_label("Tick west-0")).to_be_checked()


def test_failed_poll_shows_its_cause_and_keeps_ticks(slow_page, page):
    open_members(slow_page)
    page.get_by_label("Tick west-0").check()
    body = '<div class="card"><p>The database is unavailable.</p></div>'

    page.route("**/*", lambda route: route.fulfill(status=503, body=body))
    expect(page.get_by_role("alert")).to_contain_text("The database is unavailable.")
    page.unroute("**/*")

    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.get_by_label("Tick west-0")).to_be_checked()
