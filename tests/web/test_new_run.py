import pytest


@pytest.fixture
def url(shop):
    return f"/runs/new/{shop.id}/"


@pytest.fixture
def values(pages, url):
    return pages.get(url).context["form"].data.dict() | {"name": "spring"}


def confirm(pages, url, values, step):
    review = pages.post(url, {**values, "step": "review"})
    return pages.post(url, {**values, "step": step, "confirmed": review.context["confirmed"]})


def test_the_form_starts_from_the_next_minor_consistent_images_and_a_strategy(values, shop):
    assert values["kubernetes_version"] == "1.36.3"
    assert values["node_image_selection"] == "Consistent"
    assert values["strategy"] == str(shop.fields["strategy"])


def test_the_review_names_what_will_be_upgraded_and_writes_nothing(api, pages, url, values):
    review = pages.post(url, {**values, "step": "review", "exclude": ["prod-2"]}).text

    assert "Upgrade 3 members of shop?" in review
    assert "<li>prod-1</li>" in review
    assert "<s>prod-2</s>" in review
    assert api.all("operations") == []


@pytest.mark.parametrize(("step", "state"), [("save", "NotStarted"), ("start", "Running")])
def test_saving_or_starting(world, api, pages, url, values, step, state):
    response = confirm(pages, url, values, step)
    world.work()

    run = api.one("runs")
    assert (response.url, run["state"]) == (f"/runs/{run['id']}/", state)


def test_a_plan_that_changed_since_the_review_is_shown_again(world, api, pages, url, values, shop):
    digest = pages.post(url, {**values, "step": "review"}).context["confirmed"]
    world.azure.add_member(shop.arm_id, "prod-3", "prod")
    world.sync()

    response = pages.post(url, {**values, "step": "start", "confirmed": digest})

    assert "The plan changed" in response.text
    assert api.all("runs") == []


def test_a_bad_name_is_shown_on_its_field_and_the_choices_are_kept(pages, url, values):
    response = pages.post(url, {**values, "step": "review", "name": "A b", "exclude": ["prod-2"]})

    assert list(response.context["form"].errors) == ["name"]
    assert 'value="prod-2" checked' in response.text


def test_a_blocker_can_be_excluded_in_one_click_or_waived(world, api, pages, url, values, shop):
    world.azure.change_cluster(shop.clusters["prod-1"], stopped=True)
    world.sync()
    review = pages.post(url, {**values, "step": "review"})
    assert "Cluster stopped" in review.text
    assert "Start now" not in review.text
    assert "This run is blocked" in confirm(pages, url, values, "start").text

    assert "Upgrade 3 members" in pages.post(url, {**values, "step": "exclude-review"}).text
    assert confirm(pages, url, {**values, "waiver": "Starts at noon"}, "start").status_code == 302


def test_a_waiver_does_not_cover_a_blocker_that_came_after_the_review(
    world, api, pages, url, values, shop
):
    world.azure.change_cluster(shop.clusters["prod-1"], stopped=True)
    world.sync()
    shown = pages.post(url, {**values, "step": "review"}).context["confirmed"]
    world.azure.change_cluster(shop.clusters["prod-2"], stopped=True)
    world.sync()

    response = pages.post(url, {**values, "step": "start", "confirmed": shown, "waiver": "Known"})

    assert "its blockers did" in response.text
    assert api.all("runs") == []


def test_fitting_a_deadline_gives_the_run_its_own_concurrency(world, api, pages, url, values):
    values |= {"strategy": "", "deadline": "2027-01-04", "minutes_per_cluster": 300}
    assert "Misses the deadline" in pages.post(url, values).text
    assert "Use these limits" in pages.post(url, {**values, "step": "fit"}).text

    fitted = pages.post(url, {**values, "step": "use-fit"})

    assert "Meets the deadline" in fitted.text
    assert 'class="is-deadline"' in fitted.text
    confirm(pages, url, values | {"stages": fitted.context["form"].data["stages"]}, "start")
    world.work()
    assert api.one("runs")["member_states"]["Running"] > 1


@pytest.mark.parametrize(
    ("field", "value", "expected"),
    [
        ("deadline", "2027-01-04T08:59", "Deadline: The deadline is in the past."),
        ("deadline", "soon", "Deadline: Give a date"),
        ("approval_minutes", "-5", "Minutes to approve: Ensure this value is greater"),
    ],
)
def test_invalid_forecast_option_prevents_start(api, pages, url, values, field, value, expected):
    confirmed = pages.post(url, {**values, "step": "review"}).context["confirmed"]

    response = pages.post(url, {**values, field: value, "step": "start", "confirmed": confirmed})

    assert expected in response.text
    assert "Likely finish" not in response.text
    assert api.all("runs") == []


def test_deadline_is_saved_in_the_users_time_zone(api, pages, url, values):
    pages.cookies["zone"] = "Europe/Berlin"

    confirm(pages, url, values | {"deadline": "2027-03-01T18:30"}, "save")

    assert api.one("runs")["deadline"] == "2027-03-01T17:30:00Z"


def test_date_only_deadline_is_shown_as_the_end_of_that_day(pages, url):
    assert 'value="2027-03-01T23:59"' in pages.text(f"{url}?deadline=2027-03-01")
    assert 'value="2027-03-01T23:59"' in pages.text("/campaigns/new/?deadline=2027-03-01")


def test_exclusion_of_a_removed_member_can_be_unticked(pages, url, values):
    response = pages.post(url, {**values, "exclude": ["prod-1", "removed"]})

    assert "has no member named removed" in response.text
    for name in ("prod-1", "removed"):
        assert f'type="checkbox" name="exclude" value="{name}" checked' in response.text
