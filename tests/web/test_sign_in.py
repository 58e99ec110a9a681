import pytest
from django.test import Client
from knox.models import AuthToken

from apps.accounts.services import add_user, issue_setup_link, issue_token

PASSWORD = "correct horse battery"
LIMITED = "Too many failed login attempts"


def test_signing_in_with_a_password_is_audited(world, api):
    add_user(name="bo", role="viewer", password=PASSWORD)
    client = Client()

    assert client.post("/accounts/login/", {"login": "bo", "password": "wrong"}).status_code == 200
    assert client.post("/accounts/login/", {"login": "bo", "password": PASSWORD}).url == "/"
    assert api.one("audit", action="user.signed_in")["actor"] == "bo"
    assert "Change password" in client.get("/accounts/password/").text


def attempt(name, password="wrong", forwarded_for="", address="127.0.0.1"):
    client = Client(headers={"X-Forwarded-For": forwarded_for}, REMOTE_ADDR=address)
    return client.post("/accounts/login/", {"login": name, "password": password})


def test_five_wrong_passwords_close_an_account_for_five_minutes(world, api):
    add_user(name="bo", role="viewer", password=PASSWORD)
    for number in range(5):
        assert LIMITED not in attempt("Bo", address=f"192.0.2.{number}").text

    assert LIMITED in attempt("bo", PASSWORD).text
    assert len(api.all("audit", action="user.sign_in_failed")) == 5
    world.clock.shift(301)
    assert attempt("bo", PASSWORD).url == "/"


@pytest.mark.parametrize("proxies", [0, 1])
def test_an_address_is_limited_whatever_it_claims_to_be(world, settings, proxies):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = proxies
    for number in range(11):
        response = attempt(f"user{number}", forwarded_for=f"192.0.2.{number}, 198.51.100.1")
        assert (LIMITED in response.text) == (number == 10)

    # Only a trusted proxy can tell us that this is someone else.
    assert (LIMITED in attempt("bo", forwarded_for="198.51.100.2").text) == (not proxies)


def test_only_the_demo_offers_its_sample_users(world, settings):
    world.user("admin", name="sample")
    assert "sample" not in Client().get("/accounts/login/").text
    assert Client().post("/accounts/sample/", {"user": "sample"}).status_code == 404

    settings.DEMO = True
    assert 'value="sample"' in Client().get("/accounts/login/").text
    assert Client().post("/accounts/sample/", {"user": "sample"}).url == "/"


def test_the_setup_link_works_once(world):
    url = f"/setup/{issue_setup_link()}/"
    weak, strong = (
        {"name": "ada", "password": each, "again": each} for each in ("short", PASSWORD)
    )

    assert Client().post("/setup/guess/", strong).status_code == 404
    assert "too short" in Client().post(url, weak).text
    assert Client().post(url, strong).url == "/"
    assert Client().post(url, {**strong, "name": "eve"}).status_code == 404
    assert issue_setup_link() is None


def test_a_token_is_stored_only_as_a_hash(world):
    token = issue_token(user=world.user())

    assert token not in str(AuthToken.objects.values())
    assert (
        Client().get("/api/v1/runs/", headers={"Authorization": f"Bearer {token}"}).status_code
        == 200
    )
    assert (
        Client().get("/api/v1/runs/", headers={"Authorization": f"Bearer {token}0"}).status_code
        == 401
    )


def test_a_post_needs_the_csrf_token_on_pages_and_in_the_api(world):
    client = Client(enforce_csrf_checks=True)
    client.force_login(world.user())
    token = client.get("/").cookies["csrftoken"].value

    assert client.post("/sync/now/").status_code == 403
    assert client.post("/api/v1/sync/", {}, "application/json").status_code == 403
    assert client.post("/sync/now/", {"csrfmiddlewaretoken": token}).status_code == 302


def test_pages_allow_only_their_own_scripts(pages):
    policy = pages.get("/")["Content-Security-Policy"]

    assert "default-src 'self'" in policy
    assert "unsafe" not in policy


def test_a_poll_after_the_session_ended_goes_to_the_sign_in_page(world):
    response = Client().get("/pulse/", headers={"HX-Request": "true"})

    assert response["HX-Redirect"].startswith("/accounts/login/")


def test_only_an_operator_or_above_changes_a_run(world, shop):
    for role in ("viewer", "approver"):
        shop.launch(by=world.api(role), status=403)
    run = shop.launch(by=world.api("operator"))
    world.work()

    for action in ("start", "stop"):
        world.api("approver").post(f"runs/{run['id']}/{action}/", 403)
        assert world.pages("approver").post(f"/runs/{run['id']}/{action}/").status_code == 403
