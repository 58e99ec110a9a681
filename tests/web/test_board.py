import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.simulator.builder import weekly_window
from tests.estates import STAGES

HTMX = {"HX-Request": "true"}


def version_in(html):
    return re.search(r'id="poll" data-version="([^"]+)"', html)[1]


@pytest.fixture
def url(world, shop):
    run = shop.launch()
    world.work()
    return f"/runs/{run['id']}/"


def test_a_poll_gets_nothing_or_only_what_changed(world, pages, url):
    world.wait(minutes=9)
    polling = {"X-Live": version_in(pages.text(url)), **HTMX}
    assert pages.get(url, headers=polling).status_code == 204

    world.wait(minutes=1)
    changes = pages.text(url, headers=polling)

    assert re.findall(r'id="tile-([^"]+)"', changes) == ["canary-1", "staging-1"]
    assert "<html" not in changes


def test_the_headline_says_what_the_run_waits_for_in_the_viewers_time(world, azure, pages, shop):
    for number in (3, 4):
        azure.add_member(shop.arm_id, f"canary-{number}", "canary", window=weekly_window())
    world.sync()
    run = shop.launch()
    world.work()
    world.wait(minutes=11)
    pages.cookies["zone"] = "Asia/Tokyo"

    assert "2 waiting for windows, next Sun 07:00 JST." in pages.text(f"/runs/{run['id']}/")


def test_failures_are_grouped_and_a_completed_run_does_not_hide_them(world, azure, pages, shop):
    for name in ("prod-1", "prod-2"):
        azure.change_cluster(shop.clusters[name], drain_failure=True)
    tolerant = {"maxAllowedFailures": "2"}
    stages = [STAGES[0], {"name": "prod", "groups": [{"name": "prod", **tolerant}], **tolerant}]
    run = shop.launch(strategy=None, stages=stages)
    world.work()
    world.wait(hours=3)

    board = pages.text(f"/runs/{run['id']}/")
    assert "Blocked by a disruption budget: 2 members" in board
    assert "Ended with failures: 1 upgraded, 2 failed." in board
    assert "spring" in pages.text("/").partition("Active runs")[0]


def test_a_tile_opens_the_members_pools_reason_and_next_action(pages, url):
    panel = pages.text(f"{url}members/prod-1/", headers=HTMX)

    for text in ("Waiting for an earlier stage", "Control plane", "1.35.4", "Skip this member"):
        assert text in panel
    pages.text(f"{url}members/nobody/", 404)


def test_stop_restart_skip_and_delete(world, api, pages, url):
    def act(action, **values):
        form = pages.get(f"{url}{action}").context["form"]
        assert pages.post(f"{url}{action}", {**form.initial, **values}).status_code == 302
        world.work()

    act("skip/?type=Member&name=prod-1", reason="Being rebuilt")
    act("stop/")
    world.wait(minutes=11)
    act("start/")
    assert api.one("runs")["member_states"] == {
        "Completed": 1,
        "Running": 1,
        "Skipped": 1,
        "NotStarted": 1,
    }

    act("stop/")
    world.wait(minutes=11)
    act("delete/")
    assert api.all("runs") == []


def test_a_refusal_is_shown_in_the_dialog(pages, url):
    response = pages.post(f"{url}delete/", headers=HTMX)

    assert "Stop it first" in response.text


def test_a_viewer_is_offered_no_action(world, pages, shop):
    run, _ = shop.at_gate()
    url = f"/runs/{run['id']}/"

    assert "/approve/" in pages.text(url)
    assert 'hx-target="#dialog"' not in world.pages("viewer").text(url)


def test_rejecting_on_the_page_needs_a_reason(world, api, pages, shop):
    _, gate = shop.at_gate()
    url = f"/approvals/{gate['id']}/reject/"

    assert "required" in pages.post(url).text
    assert pages.post(url, {"comment": "<b>Not</b> tonight"}).status_code == 302
    assert "&lt;b&gt;Not&lt;/b&gt; tonight" in pages.text(f"/runs/{gate['run']}/")


def test_the_board_asks_the_same_questions_however_many_members(world, azure, pages, shop):
    def queries(name):
        run = shop.launch(name=name, start=False)
        world.work()
        pages.text(f"/runs/{run['id']}/")
        with CaptureQueriesContext(connection) as captured:
            pages.text(f"/runs/{run['id']}/")
        return len(captured)

    few = queries("few")
    for number in range(60):
        azure.add_member(shop.arm_id, f"more-{number}", "prod")
    world.sync()

    assert queries("many") == few


def test_a_forecast_says_when_windows_are_unread_and_is_made_again(world, azure, pages):
    fleet = azure.add_fleet()
    azure.add_member(fleet, "web", window=weekly_window())
    azure.add_run(fleet, version="1.36.3", start=True)
    unreadable = azure.fail("GET", "maintenanceConfigurations", status=500, times=None)
    world.work(8)
    [url] = set(re.findall(r'href="(/runs/\d+/)"', pages.get("/runs/").text))
    assert "it may be later" in pages.text(url)

    azure.faults.remove(unreadable)
    world.work(30, step=3)
    assert "it may be later" not in pages.text(url)
