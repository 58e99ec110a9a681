"""A duplicate POST gets the first one's response and has no effect. No JavaScript is involved."""

import re
from datetime import timedelta

import pytest

from apps.accounts import submissions
from apps.accounts.models import FormSubmission
from apps.upkeep.pruning import prune
from tests.outbound.receiver import Receiver
from tests.web.submissions import read_form

FREEZE_URL = "/freezes/new/"
FREEZE = {"name": "Launch", "starts_at": "2027-06-01T00:00", "ends_at": "2027-06-02T00:00"}


@pytest.fixture
def freeze_form(pages):
    return read_form(pages.get(FREEZE_URL)) | FREEZE


def test_start_now_twice_redirects_to_same_run(world, api, pages, shop):
    url = f"/runs/new/{shop.id}/"
    review = pages.post(url, read_form(pages.get(url)) | {"step": "review"})
    values = read_form(review) | {"step": "start"}

    first, second = pages.post(url, values), pages.post(url, values)
    world.work()

    assert first["Location"] == second["Location"] == f"/runs/{api.one('runs')['id']}/"
    assert len(world.writes("/start")) == 1


def test_plan_draft_twice_creates_one_campaign(api, pages, shop):
    url = "/campaigns/new/"
    values = read_form(pages.get(url)) | {"name": "Spring", "kubernetes_version": "1.36.3"}
    values |= {"deadline": "2027-03-31T18:30", "fleet": shop.id}

    first, second = pages.post(url, values), pages.post(url, values)

    assert first["Location"] == second["Location"]
    assert api.one("campaigns")["deadline"] == "2027-03-31T18:30:00Z"


def test_save_freeze_twice_creates_one_freeze(api, pages, freeze_form):
    first, second = pages.post(FREEZE_URL, freeze_form), pages.post(FREEZE_URL, freeze_form)

    assert first["Location"] == second["Location"]
    assert len(api.all("freezes")) == 1


def test_same_form_with_other_values_is_new_submission(api, pages, freeze_form):
    pages.post(FREEZE_URL, freeze_form)
    pages.post(FREEZE_URL, freeze_form | {"name": "Second"})

    assert {freeze["name"] for freeze in api.all("freezes")} == {"Launch", "Second"}


def test_same_values_in_new_form_are_new_submission(api, pages):
    for _ in range(2):
        pages.post(
            "/account/tokens/new/", read_form(pages.get("/account/tokens/new/")) | {"name": "ci"}
        )

    assert pages.user.tokens.count() == 2


def test_rejected_submission_is_executed_on_retry(world, api, pages, shop):
    run = shop.launch(start=False)
    world.work()
    url = f"/runs/{run['id']}/stop/"
    values = read_form(pages.get(url))
    assert pages.post(url, values).context["form"].non_field_errors()
    api.post(f"runs/{run['id']}/start/")
    world.work()

    assert pages.post(url, values).status_code == 302
    world.work()
    assert len(world.writes("/stop")) == 1


def test_duplicate_htmx_dialog_gets_same_trigger(world, pages, shop):
    url = f"/runs/{shop.launch()['id']}/stop/"
    world.work()
    values = read_form(pages.get(url))

    responses = [pages.post(url, values, headers={"HX-Request": "true"}) for _ in range(2)]

    assert [response.status_code for response in responses] == [204, 204]
    assert "acted" in responses[1]["HX-Trigger"]


def test_duplicate_keeps_message_of_first_response(world, pages, shop):
    url = f"/runs/{shop.launch()['id']}/catch-up/"
    values = read_form(pages.get(FREEZE_URL))
    first = pages.post(url, values)
    del pages.cookies["messages"]

    second = pages.post(url, values)

    assert second.cookies["messages"].value == first.cookies["messages"].value
    assert 'class="notice bad" role="status"' in pages.text(second["Location"])


def test_unfinished_submission_blocks_duplicates_until_abandoned(
    world, api, pages, freeze_form, monkeypatch
):
    def kill_process(*arguments, **options):
        raise SystemExit

    monkeypatch.setattr(submissions, "WAIT_TIMEOUT_SECONDS", 0.2)
    with monkeypatch.context() as patch:
        patch.setattr("apps.web.freezes_form.FreezeForm.clean_scope", kill_process)
        with pytest.raises(SystemExit):
            pages.post(FREEZE_URL, freeze_form)

    duplicate = pages.post(FREEZE_URL, freeze_form)
    assert (duplicate.status_code, api.all("freezes")) == (409, [])
    assert "still being processed" in duplicate.text

    world.clock.shift(timedelta(minutes=6))
    assert pages.post(FREEZE_URL, freeze_form).status_code == 302
    assert len(api.all("freezes")) == 1


def test_form_of_another_user_returns_409(world, api, freeze_form):
    response = world.pages("admin").post(FREEZE_URL, freeze_form)

    assert (response.status_code, api.all("freezes")) == (409, [])
    assert "opened by another user" in response.text


def test_reloading_subscribe_page_keeps_address_valid(world, pages):
    url = "/calendar/subscribe/"
    values = read_form(pages.get(url))
    [feed_path] = re.findall(r"/calendar/feed/\S+\.ics", pages.post(url, values).text)

    assert feed_path in pages.post(url, values).text
    world.clock.shift(timedelta(minutes=1))
    late_reload = pages.post(url, values, follow=True)

    assert "already submitted" in late_reload.text
    assert feed_path not in late_reload.text
    assert pages.get(feed_path).status_code == 200


def test_reloading_token_page_creates_no_token_and_stores_no_secret(world, pages):
    url = "/account/tokens/new/"
    values = read_form(pages.get(url)) | {"name": "ci"}
    secret = pages.post(url, values).context["secret"]

    duplicate = pages.post(url, values)
    world.clock.shift(timedelta(minutes=1))
    late_reload = pages.post(url, values, follow=True)

    assert secret in duplicate.text
    assert "no-store" in duplicate["Cache-Control"]
    assert secret not in late_reload.text
    assert pages.user.tokens.count() == 1
    stored = str(FormSubmission.objects.values().get())
    assert secret not in stored
    assert values["submission_key"][0] not in stored


def test_reloading_signing_secret_page_creates_no_destination(api, pages):
    url = "/settings/notifications/new/"
    with Receiver() as receiver:
        values = read_form(pages.get(url)) | {"name": "ops", "type": "webhook", "url": receiver.url}
        secret = pages.post(url, values).context["secret"]

        assert secret in pages.post(url, values).text
        assert len(api.all("destinations")) == 1


def test_prune_deletes_submissions_after_retention(world, pages, freeze_form):
    pages.post(FREEZE_URL, freeze_form)
    world.clock.shift(timedelta(days=6))
    prune()
    assert FormSubmission.objects.count() == 1

    world.clock.shift(timedelta(days=2))
    prune()
    assert FormSubmission.objects.count() == 0
