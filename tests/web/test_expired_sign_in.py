"""A form can be submitted after the sign-in has expired, even without JavaScript."""

import pytest
from django.contrib.sessions.models import Session

from tests.web.submissions import ORIGIN, read_form
from tests.world import Pages

URL = "/freezes/new/"
PASSWORD = "correct horse battery"
FREEZE = {"name": '"><b>Launch', "starts_at": "2027-06-01T00:00", "ends_at": "2027-06-02T00:00"}


def sign_in(client):
    values = read_form(client.get("/accounts/login/")) | {"login": "sam", "password": PASSWORD}
    assert client.post("/accounts/login/", values).status_code == 302


@pytest.fixture
def client(world):
    user = world.user(name="sam")
    user.set_password(PASSWORD)
    user.save()
    client = Pages(enforce_csrf_checks=True)
    sign_in(client)
    return client


def test_form_is_kept_through_expiry_and_token_rotation(api, client):
    values = read_form(client.get(URL)) | FREEZE
    Session.objects.all().delete()

    expired = client.post(URL, values, headers=ORIGIN)
    assert "Your sign-in has expired" in expired.text
    assert "no-store" in expired["Cache-Control"]
    sign_in(client)
    rotated = client.post(URL, read_form(expired), headers=ORIGIN)
    assert (rotated.status_code, api.all("freezes")) == (403, [])

    assert client.post(URL, read_form(rotated), headers=ORIGIN).status_code == 302
    assert api.one("freezes")["name"] == FREEZE["name"]


def test_resubmission_of_executed_form_is_duplicate(api, client):
    values = read_form(client.get(URL)) | FREEZE
    first = client.post(URL, values, headers=ORIGIN)
    Session.objects.all().delete()
    sign_in(client)

    rotated = client.post(URL, values, headers=ORIGIN)

    assert client.post(URL, read_form(rotated), headers=ORIGIN)["Location"] == first["Location"]
    assert len(api.all("freezes")) == 1


@pytest.mark.parametrize("headers", [{}, {"Origin": "null"}, {"Origin": "http://testserver:81"}])
def test_values_from_another_origin_are_not_offered_for_resubmission(client, headers):
    response = client.post(URL, FREEZE, headers=headers)

    assert response.status_code == 403
    assert "<form" not in response.text


def test_password_is_not_written_into_page(client):
    response = client.post("/accounts/password/", {"oldpassword": PASSWORD}, headers=ORIGIN)

    assert response.status_code == 403
    assert PASSWORD not in response.text


def test_htmx_post_without_cookies_requires_sign_in(client):
    values = read_form(client.get(URL))
    client.cookies.clear()

    response = client.post(URL, values, headers={"HX-Request": "true", **ORIGIN})

    assert response["X-Sign-In-Required"] == "true"
