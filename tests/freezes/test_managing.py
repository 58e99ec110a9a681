import pytest

from apps.freezes.demo import add_sample_freeze
from apps.incidents.selectors import notices_for
from apps.incidents.tasks import tick
from tests.freezes.estate import OTHER, announced, freeze, period

FORM = {
    "name": "<b>Weekend</b>",
    "scope": "/",
    "starts_at": "2027-01-04T09:30",
    "ends_at": "2027-01-05T08:00",
    "time_zone": "Europe/Oslo",
    "lead_minutes": 30,
    "repeat": "weekly",
    "every": 1,
}


def test_only_admins_of_a_scope_manage_its_freezes(world, azure, api, shop):
    local = world.api("admin", scope=shop.arm_id)
    outsider = world.api("admin", scope=f"/subscriptions/{OTHER}")
    freeze(world.api("operator"), status=403)
    freeze(local, status=403)
    own, wide = freeze(local, scope=shop.arm_id.upper()), freeze(api)

    assert (len(local.all("freezes")), len(outsider.all("freezes"))) == (2, 1)
    outsider.get(own, 404)
    local.patch(own, 403, scope="")
    local.patch(wide, 403, scope=shop.arm_id, comment="Mine")
    local.post(f"{wide}end/", 403, comment="Mine")
    local.delete(wide, 403, comment="Mine")
    local.delete(own, 204, comment="Mine")
    assert local.get(own)["state"] == "deleted"


def test_bad_input_is_refused_by_name(api):
    for fields, problem in [
        ({"ends_at": "2027-01-01T00:00"}, "must come after"),
        (period(-60, 30), "already be over"),
        ({"time_zone": "Mars/Base"}, "time_zone"),
        ({"scope": OTHER}, "no such subscription"),
        ({"repeat": "daily", **period(0, 24 * 60)}, "before it repeats"),
        ({"until": "2027-06-01"}, "how it repeats"),
        ({"lead_minutes": -1}, "lead_minutes"),
        ({"lead_minutes": 10**20}, "out of range"),
        ({"ends_at": "9999-01-01T00:00"}, "Give a year"),
    ]:
        assert problem in api.refusal("freezes/", 400, **{"name": "x", **period(), **fields})
    assert api.all("freezes") == []


@pytest.mark.parametrize(
    ("method", "suffix", "status", "fields"),
    [
        ("post", "end/", 200, {}),
        ("delete", "", 204, {}),
        ("patch", "", 200, {"ends_at": "2027-01-04T09:30"}),
    ],
)
def test_cutting_one_short_needs_a_reason_and_is_announced(api, method, suffix, status, fields):
    url = freeze(api)
    api.patch(url, 200, name="Close", ends_at="2027-01-05T00:00")
    assert "Say why" in api.refusal(url + suffix, 400, method, **fields)
    assert (api.get(url)["state"], announced("override")) == ("active", [])

    api.call(method, url + suffix, {"comment": "Hotfix", **fields}, status)

    assert announced("override") == ["ada cut short the freeze “Close” of everything: Hotfix"]
    assert api.one("audit", q="Hotfix")["actor"] == "ada"


def test_ending_one_occurrence_leaves_the_next(world, api):
    url = freeze(api, repeat="daily")

    assert api.post(f"{url}end/", 200, comment="Done")["state"] == "scheduled"
    assert "not in force" in api.refusal(f"{url}end/", comment="Again")
    world.clock.shift(24 * 3600)
    assert api.get(url)["state"] == "active"


def test_the_pages_add_edit_end_and_delete_one(world, api, pages):
    assert world.pages("operator").post("/freezes/new/", FORM).status_code == 403
    assert "is required" in pages.post("/freezes/new/", FORM | {"scope": ""}).text
    url = pages.post("/freezes/new/", FORM).url
    assert api.one("freezes")["starts_at"] == "2027-01-04T08:30:00Z"
    assert "The freeze “&lt;b&gt;Weekend&lt;/b&gt;” holds upgrades" in pages.text("/runs/")
    assert 'value="2027-01-04T09:30:00"' in pages.text(f"{url}edit/")

    pages.post(f"{url}edit/", FORM | {"every": 2})
    assert "Every 2 weeks" in pages.text("/freezes/")
    pages.post(f"{url}end/", {"comment": "Done"})
    assert "holds upgrades" not in pages.text("/runs/")
    pages.post(f"{url}delete/")
    assert api.all("freezes") == []


def test_read_only_mode_adds_none(api, settings):
    settings.READ_ONLY = True

    assert "read-only" in api.refusal("freezes/", name="x", **period())


def test_the_sample_shows_in_the_calendar(api, pages):
    sample = add_sample_freeze(api.user)

    assert "Freeze: Quarterly close" in pages.text("/calendar/")
    assert f'href="{sample.path}"' in pages.text("/calendar/?day=2027-01-26")


def test_the_idle_tick_and_the_banner_take_one_query_each(api, django_assert_num_queries):
    with django_assert_num_queries(1):
        tick()
    freeze(api)
    assert api.user.roles
    with django_assert_num_queries(1):
        assert len(notices_for(api.user)) == 1
