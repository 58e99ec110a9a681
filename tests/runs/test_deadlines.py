"""A run's deadline is validated, stored, and applied to later previews."""

import pytest


@pytest.mark.parametrize(
    ("deadline", "expected"),
    [
        ("2027-03-31", "2027-03-31T23:59:59Z"),
        ("2027-01-04", "2027-01-04T23:59:59Z"),
        ("2027-03-31T18:30+02:00", "2027-03-31T16:30:00Z"),
        (None, None),
    ],
)
def test_create_run_stores_deadline(world, api, shop, deadline, expected):
    run = shop.launch(start=False, deadline=deadline)
    world.work()

    assert api.get(f"runs/{run['id']}/")["deadline"] == expected
    assert api.one("runs")["deadline"] == expected


@pytest.mark.parametrize("deadline", ["2027-01-03", "2027-01-04T08:00"])
@pytest.mark.parametrize("path", ["runs/", "previews/", "previews/fit/"])
def test_past_deadline_returns_400(api, shop, path, deadline):
    error = api.refusal(path, 400, **shop.fields, name="spring", deadline=deadline)

    assert error == "deadline The deadline is in the past. Give a time in the future."
    assert api.all("runs") == []


def test_saved_run_forecast_uses_stored_deadline(world, pages, shop):
    run = shop.launch(start=False, deadline="2027-01-04T09:10")
    world.work()
    url = f"/runs/{run['id']}/outlook/"

    assert "Misses the deadline" in pages.text(url)
    assert "Meets the deadline" in pages.text(f"{url}?deadline=2027-06-01")


def test_run_starts_after_its_deadline_has_passed(world, api, shop):
    run = shop.launch(start=False, deadline="2027-01-04T10:00")
    world.wait(hours=2)
    world.sync()

    api.post(f"runs/{run['id']}/start/")
    world.work()

    assert api.one("runs")["state"] == "Running"
