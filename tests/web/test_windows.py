import pytest

from apps.planning.windows import AUTO_UPGRADE
from apps.simulator.builder import weekly_window
from tests.recordings import load

BULK = f"/clusters/windows/change/?window={AUTO_UPGRADE}&scope=filter"


def draft(pages, url, **changes):
    """What a browser would send for the form as it opens."""
    form = pages.get(url).context["form"]
    return {field.name: field.value() or "" for field in form} | changes


def with_windows(api):
    return [each["name"] for each in api.all("clusters", has_window=AUTO_UPGRADE)]


def test_an_edit_shows_openings_and_keeps_the_draft_after_a_conflict(world, azure, api, pages):
    blocked = weekly_window()
    dates = [{"start": "2027-01-09", "end": "2027-01-10"}]
    blocked["maintenanceWindow"]["notAllowedDates"] = dates
    resource = (
        f"{azure.add_cluster('web', window=blocked)}/maintenanceConfigurations/{AUTO_UPGRADE}"
    )
    world.sync()
    page = f"/clusters/{api.one('clusters')['id']}/"
    url = f"{page}windows/{AUTO_UPGRADE}/"
    pages.cookies["zone"] = "Asia/Tokyo"
    assert "Sat 16 Jan 2027 22:00–02:00</td><td>Sun 17 Jan 07:00–11:00 JST" in pages.text(page)

    mine = draft(pages, url, frequency="absoluteMonthly", day_of_month=15)
    assert world.pages("approver").post(url, mine).status_code == 403
    assert "“soon”" in pages.post(url, mine | {"not_allowed_dates": "soon"}).text
    assert "4 to 24 hours" in pages.post(url, mine | {"duration_hours": 2}).text

    azure.call("PUT", resource, {"properties": weekly_window("Friday")})
    world.wait(hours=7)
    conflict = pages.post(url, mine)
    assert "since you looked" in conflict.text
    assert "Every week on Friday" in conflict.text
    again = {field.name: field.value() for field in conflict.context["form"]}
    assert pages.post(url, again).status_code == 302
    world.work(1)

    window = azure.get(resource)["properties"]["maintenanceWindow"]
    assert window["schedule"] == {"absoluteMonthly": {"intervalMonths": 1, "dayOfMonth": 15}}
    assert window["notAllowedDates"] == dates


def test_bulk_changes_reach_the_ticked_rows_or_all_that_match(world, api, pages, shop):
    matching = f"{BULK}&q=prod"
    assert "of 2 clusters" in pages.text(matching)
    progress = pages.post(matching, draft(pages, matching), follow=True)
    assert "window of prod-2" in progress.text
    world.work(2)
    assert with_windows(api) == ["prod-1", "prod-2"]

    ids = [api.one("clusters", name=name)["id"] for name in ("prod-1", "canary-1")]
    ticked = f"{BULK}&scope=ticked&remove=1&id={ids[0]}&id={ids[1]}"
    assert "1 cluster left out" in pages.text(ticked)
    pages.post(ticked, draft(pages, ticked))
    world.work(2)
    assert with_windows(api) == ["prod-2"]


def test_bulk_changes_never_reach_more_than_was_shown(world, azure, api, pages, shop, monkeypatch):
    values = draft(pages, BULK)
    azure.add_cluster("newcomer")
    world.sync()
    world.work(3)

    assert "since you looked" in pages.post(BULK, values).text
    assert "at least one" in pages.post(f"{BULK}&fleet=oops", values).text
    monkeypatch.setattr("apps.clusters.windows.MOST_AT_ONCE", 2)
    assert "Narrow the filter" in pages.text(BULK)
    assert api.all("operations") == []


@pytest.mark.parametrize(
    ("recording", "last", "expected"),
    [
        ("aks-maintenance-window", 8, ["Every 3 weeks on Friday", "the last Tuesday", "2123"]),
        ("aks-maintenance-window", 10, ["Every 3 months on day 1", "Mon 1 Mar 2027 17:00–21:00"]),
        ("aks-maintenance-time-in-week", 8, ["Tue 5 Jan 2027 01:00–03:00", "do not wait for this"]),
    ],
)
def test_recorded_windows_render(world, shelf, api, pages, recording, last, expected):
    for exchange in load(recording)[: last + 1]:
        shelf.play(exchange)
    world.sync()

    url = f"clusters/{api.one('clusters')['id']}/"
    page = pages.text(f"/{url}")
    assert [words for words in expected if words not in page] == []
    assert all(each["openings"] for each in api.get(url)["windows"] if each["description"])


def test_editing_a_schedule_that_we_cannot_read_keeps_its_blocked_dates(world, azure, api, pages):
    dates = [{"start": "2027-12-24", "end": "2027-12-26"}]
    novel = {"maintenanceWindow": {"schedule": {"lunar": {"phase": 1}}, "notAllowedDates": dates}}
    arm_id = azure.add_cluster("web", window=novel)
    world.sync()
    url = f"/clusters/{api.one('clusters')['id']}/windows/{AUTO_UPGRADE}/"

    assert "does not understand" in pages.text(url)
    pages.post(url, draft(pages, url))
    world.work(1)

    saved = azure.get(f"{arm_id}/maintenanceConfigurations/{AUTO_UPGRADE}")["properties"]
    assert list(saved["maintenanceWindow"]["schedule"]) == ["weekly"]
    assert saved["maintenanceWindow"]["notAllowedDates"] == dates
