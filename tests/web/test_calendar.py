import re

import icalendar
from django.test import Client

from apps.campaigns.models import Feed
from apps.simulator.builder import weekly_window
from tests.campaigns.support import Campaign, add_fleet

SATURDAYS = {"version": "1.36.1", "window": weekly_window()}


def titles(address):
    response = Client().get(address)
    assert response["Content-Type"].startswith("text/calendar")
    events = icalendar.Calendar.from_ical(response.content).events
    assert len({event["uid"] for event in events}) == len(events)
    return {str(event["summary"]) for event in events}


def test_it_shows_runs_steps_deadlines_and_shared_windows(world, api, pages):
    shop, _ = add_fleet(world, api, a="1.35.4", b=SATURDAYS, c=SATURDAYS)
    Campaign(world, api, shop, name="Spring;\nEND:VEVENT <i>").launch()

    assert [(e["kind"], e["title"]) for e in api.all("calendar", until="2027-01-10")] == [
        ("run", "shop: Kubernetes 1.36.3"),
        ("step", "shop: Kubernetes 1.37.1"),
        ("window", "Upgrade window: 2 clusters"),
    ]
    assert "Every week on Saturday" in pages.text("/calendar/?day=2027-01-09")
    assert "END:VEVENT &lt;i&gt;" in pages.text("/calendar/?day=2027-03-31")
    assert "Deadline: Spring;\nEND:VEVENT <i>" in titles(api.post("calendar/feed/", 201)["url"])
    assert "Give a day" in pages.text("/calendar/?day=9999-12-31")
    api.get("calendar/", 400, until="2030-01-01")


def test_a_feed_shows_its_owners_reach_until_it_is_replaced_or_revoked(world, api):
    _, ids = add_fleet(world, api, a=SATURDAYS)
    other, _ = add_fleet(world, api, "other", b=SATURDAYS)
    Campaign(world, api, other).launch()
    pages = world.pages("viewer", scope=ids["fleet"])

    def subscribe():
        return re.search(r'value="(http\S+\.ics)"', pages.post("/calendar/subscribe/").text)[1]

    first = subscribe()
    assert titles(first) == {"Upgrade window: 1 cluster"}
    assert Feed.objects.get().digest not in first
    assert first not in pages.text("/calendar/subscribe/")
    second = subscribe()
    assert [Client().get(each).status_code for each in (first, second)] == [404, 200]
    pages.post("/calendar/subscribe/", {"revoke": ""})
    assert Client().get(second).status_code == 404

    mine = api.post("calendar/feed/", 201)["url"]
    api.delete("calendar/feed/", 204)
    assert Client().get(mine).status_code == 404
