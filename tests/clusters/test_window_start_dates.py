"""AKS rejects a past `startDate`, from which a window's interval is counted."""

from datetime import UTC, datetime

import pytest

from apps.planning.windows import AUTO_UPGRADE
from apps.simulator.builder import weekly_window

EVERY_THIRD_SATURDAY = {"weekly": {"intervalWeeks": 3, "dayOfWeek": "Saturday"}}
EVERY_OTHER_DAY = {"daily": {"intervalDays": 2}}
CHRISTMAS = {"start": "2027-12-24", "end": "2027-12-26"}


@pytest.fixture
def add_cluster(world, azure, api):
    """Add a cluster whose window has these fields, and return its API path."""

    def add_cluster(name="web", **fields):
        properties = weekly_window()
        properties["maintenanceWindow"] |= fields
        azure.add_cluster(name, window=properties)
        world.sync()
        return f"clusters/{api.one('clusters', name=name)['id']}/"

    return add_cluster


def get_window(api, path):
    return api.get(path)["windows"][0]


def list_opening_times(api, path):
    return [opening["start"][:16] for opening in get_window(api, path)["openings"]]


def edit_window(api, path, **changes):
    """Send the schedule back as the API shows it, including its past `start_date`."""
    schedule = get_window(api, path)["schedule"] | changes
    return api.put(f"{path}windows/{AUTO_UPGRADE}/", **schedule)["operation"]


def get_state(api, operation):
    operation = api.get(f"operations/{operation['id']}/")
    return operation["state"], operation["error"]


@pytest.mark.parametrize(
    ("fields", "expected_start_date"),
    [
        ({}, "2027-01-04"),
        ({"schedule": EVERY_THIRD_SATURDAY}, "2027-01-23"),
        ({"schedule": EVERY_OTHER_DAY, "startDate": "2027-01-02"}, "2027-01-04"),
        ({"schedule": {"absoluteMonthly": {"intervalMonths": 5, "dayOfMonth": 2}}}, "2027-05-02"),
        ({"startDate": "2027-03-01"}, "2027-03-01"),
    ],
)
def test_edit_preserves_openings(world, api, add_cluster, fields, expected_start_date):
    path = add_cluster(**fields)
    opening_times = list_opening_times(api, path)

    operation = edit_window(api, path, duration_hours=5)
    world.work(2)

    assert get_state(api, operation) == ("done", "")
    schedule = get_window(api, path)["schedule"]
    assert (schedule["start_date"], schedule["duration_hours"]) == (expected_start_date, 5)
    assert list_opening_times(api, path) == opening_times


def test_start_date_that_passes_before_sending_is_advanced(world, api, add_cluster):
    path = add_cluster()
    operation = edit_window(api, path, interval=3, start_date="2027-01-06")

    world.wait(days=8)

    assert get_state(api, operation) == ("done", "")
    assert list_opening_times(api, path)[:2] == ["2027-01-30T22:00", "2027-02-20T22:00"]


def test_bulk_edit_preserves_phase_of_each_cluster(world, api, add_cluster):
    paths = [
        add_cluster(name, schedule=EVERY_THIRD_SATURDAY, startDate=start_date)
        for name, start_date in {"a": "2026-12-14", "b": "2026-12-21"}.items()
    ]
    schedule = {"frequency": "weekly", "interval": 3, "day_of_week": "Saturday"}

    api.post(
        f"clusters/windows/{AUTO_UPGRADE}/set/",
        clusters=[cluster["id"] for cluster in api.all("clusters")],
        start_time="23:00",
        duration_hours=4,
        **schedule,
    )
    world.work(2)

    first_openings = [list_opening_times(api, path)[0] for path in paths]
    assert first_openings == ["2027-01-09T23:00", "2027-01-16T23:00"]


def test_unchanged_schedule_is_not_sent(world, api, add_cluster):
    operation = edit_window(api, add_cluster(schedule=EVERY_THIRD_SATURDAY))
    world.work(2)

    assert (get_state(api, operation), world.writes()) == (("done", ""), [])


@pytest.mark.parametrize("applied", [True, False])
def test_start_date_edit_is_applied_once_after_unclear_response(
    world, azure, api, add_cluster, applied
):
    path = add_cluster(startDate="2027-03-01")
    azure.fail("PUT", "maintenanceConfigurations", status=500, after=applied)

    operation = edit_window(api, path, start_date="2026-01-01")
    world.work(2)
    world.wait(days=1)

    assert (get_state(api, operation), len(world.writes())) == (("done", ""), 1)
    assert list_opening_times(api, path)[0] == "2027-01-09T22:00"


def test_edit_waits_for_opening_that_no_valid_start_date_preserves(world, api, add_cluster):
    world.clock.move_to(datetime(2027, 1, 5, 1, tzinfo=UTC))  # 17:00 on 4 January at -08:00.
    path = add_cluster(schedule=EVERY_OTHER_DAY, startDate="2027-01-02", utcOffset="-08:00")

    operation = edit_window(api, path, not_allowed_dates=[CHRISTMAS])
    world.work(2)

    state, message = get_state(api, operation)
    assert (state, world.writes()) == ("pending", [])
    assert "Tue 10:00 UTC" in message
    assert list_opening_times(api, path)[0] == "2027-01-05T06:00"

    world.wait(hours=9)
    assert get_state(api, operation) == ("done", "")
    assert list_opening_times(api, path)[0] == "2027-01-07T06:00"


def test_edit_that_blocks_current_opening_is_sent_at_once(world, api, add_cluster):
    world.clock.move_to(datetime(2027, 1, 10, 1, tzinfo=UTC))
    path = add_cluster(schedule=EVERY_THIRD_SATURDAY, startDate="2026-12-14")
    assert get_window(api, path)["open_until"] == "2027-01-10T02:00:00Z"

    today = {"start": "2027-01-10", "end": "2027-01-10"}
    operation = edit_window(api, path, not_allowed_dates=[today])
    world.work(2)

    assert get_state(api, operation) == ("done", "")
    assert get_window(api, path)["open_until"] is None


def test_pages_show_future_start_date(api, pages, add_cluster):
    past_path = add_cluster("past")
    assert get_window(api, past_path)["not_before"] is None
    assert "Not before" not in pages.text(f"/{past_path}") + pages.text("/clusters/windows/")

    path = add_cluster("future", startDate="2027-03-01", utcOffset="+14:00")

    assert get_window(api, path)["not_before"] == "2027-03-01"
    for url in (f"/{path}", "/clusters/windows/", f"/{path}windows/{AUTO_UPGRADE}/remove/"):
        assert "Not before 2027-03-01" in pages.text(url)


def test_pages_do_not_list_current_opening_as_next(world, azure, api, pages, shop):
    window_id = f"{shop.clusters['prod-1']}/maintenanceConfigurations/{AUTO_UPGRADE}"
    azure.call("PUT", window_id, {"properties": weekly_window("Monday", "08:00", hours=12)})
    world.wait(hours=7)
    run = shop.launch(start=False)
    world.work(2)

    cluster_page = pages.text(f"/clusters/{api.one('clusters', name='prod-1')['id']}/")
    assert "Mon 4 Jan 2027 08:00" not in cluster_page
    assert "Mon 25 Jan 2027 08:00" in cluster_page
    member_page = pages.text(f"/runs/{run['id']}/members/prod-1/")
    for page in (cluster_page, member_page, pages.text("/clusters/windows/")):
        assert 'Open now, until <time datetime="2027-01-04T20:00:00' in page
        assert "Next opening:" not in page
