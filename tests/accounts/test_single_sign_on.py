import pytest
import requests
from django.core.exceptions import ImproperlyConfigured

from apps.accounts.models import User
from apps.accounts.services import issue_setup_link
from fleetweb.sign_in_settings import providers
from tests.accounts.provider import CLIENT_ID, SECRET, Provider
from tests.replay import served
from tests.world import Api, Pages

SUBSCRIPTION = "/subscriptions/11111111-1111-4111-8111-111111111111"
GROUP = "0a1b2c3d-0000-4000-8000-00000000beef"
KIM = {"sub": "kim-1", "preferred_username": "kim@example.com", "roles": ["Fleet.Approver"]}


@pytest.fixture
def provider(world, api, settings, monkeypatch):
    provider = Provider()
    api.post("role-mappings/", 201, claim="roles", value="Fleet.Approver", role="approver")
    with served(provider) as port:
        provider.issuer = f"http://127.0.0.1:{port}"
        monkeypatch.setenv("FLEETWEB_OIDC_ISSUER", provider.issuer)
        monkeypatch.setenv("FLEETWEB_OIDC_CLIENT_ID", CLIENT_ID)
        monkeypatch.setenv("FLEETWEB_OIDC_CLIENT_SECRET", SECRET)
        settings.SOCIALACCOUNT_PROVIDERS = providers()
        yield provider


def way_back(provider, browser, start="/accounts/sso/", **claims):
    provider.claims = {**KIM, **claims}
    return requests.get(browser.get(start).url, allow_redirects=False).headers["Location"]


def sign_in(provider, **claims):
    browser = Pages()
    return browser, browser.get(way_back(provider, browser, **claims))


def me(browser):
    response = browser.get("/api/v1/me/")
    return response.json() if response.status_code == 200 else None


def test_a_mapped_person_signs_in_and_lands_where_they_were_going(provider, api):
    assert 'href="/accounts/sso/?next=%2Fruns%2F"' in Pages().text("/accounts/login/?next=/runs/")

    browser, response = sign_in(provider, start="/accounts/sso/?next=/runs/")

    assert response.url == "/runs/"
    assert me(browser)["roles"] == [{"role": "approver", "scope": ""}]
    assert api.one("users", kind="sso")["name"] == "kim@example.com"
    assert api.one("audit", action="user.signed_in")["actor"] == "kim@example.com"
    assert sign_in(provider, start="/accounts/sso/?next=//example.com/")[1].url == "/"


def test_each_sign_in_sets_the_highest_mapped_role_on_each_scope(provider, api):
    for role, scope in (("viewer", ""), ("operator", SUBSCRIPTION)):
        api.post("role-mappings/", 201, claim="groups", value=GROUP, role=role, scope=scope)

    def roles(browser):
        return {each["scope"]: each["role"] for each in me(browser)["roles"]}

    first, _ = sign_in(provider, groups=[GROUP])
    assert roles(first) == {"": "approver", SUBSCRIPTION: "operator"}
    sign_in(provider, groups=GROUP, roles=None)
    assert roles(first) == {"": "viewer", SUBSCRIPTION: "operator"}


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"roles": ["Other", {"odd": 1}]}, "None of your groups"),
        ({"roles": [], "groups": ["Fleet.Approver"]}, "None of your groups"),
        ({"roles": [], "_claim_names": {"groups": "src1"}}, "too many groups"),
    ],
)
def test_no_mapping_means_no_access_and_no_account(provider, api, claims, cause):
    browser, response = sign_in(provider, **claims)

    assert (response.status_code, me(browser)) == (403, None)
    assert cause in response.text
    assert cause in api.one("audit", action="user.sign_in_refused")["reason"]
    assert api.all("users", kind="sso") == []


def test_an_app_role_works_despite_too_many_groups_and_the_loss_is_named(provider, api):
    def first_page():
        browser, response = sign_in(provider, _claim_names={"groups": "src1"})
        assert me(browser)
        return browser.text(response.url)

    assert "too many groups" not in first_page()
    api.post("role-mappings/", 201, claim="groups", value=GROUP, role="operator")
    assert "too many groups" in first_page()


def test_losing_access_at_the_provider_ends_sessions_and_the_rights_of_tokens(provider):
    browser, _ = sign_in(provider)
    script = Api(User.objects.get(username="kim@example.com"))
    script.get("runs/")

    assert sign_in(provider, roles=[])[1].status_code == 403
    assert "has no role" in script.refusal("runs/", 403, "get")
    assert me(sign_in(provider)[0])
    assert me(browser) is None


def test_changing_a_mapping_applies_at_once_but_a_new_one_needs_a_sign_in(provider, api):
    browser, _ = sign_in(provider, groups=[GROUP])
    mapping = f"role-mappings/{api.one('role-mappings')['id']}/"

    api.post("role-mappings/", 201, claim="groups", value=GROUP, role="admin")
    api.patch(mapping, 200, role="viewer")
    assert me(browser)["roles"] == [{"role": "viewer", "scope": ""}]
    api.delete(mapping, 204)
    assert me(browser) is None


def test_tokens_and_feeds_pause_when_the_provider_has_not_vouched_for_a_month(provider, world):
    sign_in(provider)
    script = Api(User.objects.get(username="kim@example.com"))
    feed = script.post("calendar/feed/", 201)["url"]

    world.clock.shift(31 * 86400)
    assert "has not signed in" in script.refusal("runs/", 401, "get")
    assert Pages().get(feed).status_code == 404
    sign_in(provider)
    script.get("runs/")
    assert Pages().get(feed).status_code == 200


def test_a_name_or_an_address_never_links_to_another_account(provider, api):
    User.objects.filter(username="ada").update(email="ada@example.com")
    ada = {"preferred_username": "ADA", "email": "ada@example.com", "email_verified": True}

    assert me(sign_in(provider, **ada)[0])["name"] == "ADA-2"
    assert me(sign_in(provider, **ada, sub="another")[0])["name"] == "ADA-3"
    assert me(sign_in(provider, preferred_username="renamed")[0])["name"] == "ADA-2"
    assert api.get("me/")["roles"] == [{"role": "admin", "scope": ""}]


def test_signing_in_from_a_local_account_does_not_join_the_two(provider, pages):
    pages.get(way_back(provider, pages, "/accounts/sso/?process=connect"))

    assert me(pages)["name"] == "kim@example.com"
    assert User.objects.get(username="pat").kind == "local"


def test_neither_a_password_nor_an_admin_gets_round_the_mappings(provider, api):
    browser, _ = sign_in(provider)
    kim = User.objects.get(username="kim@example.com")

    assert browser.get("/accounts/password/").status_code == 403
    assert "single sign-on" in api.refusal(f"users/{kim.pk}/", 409, "patch", roles=[])
    kim.set_password("correct horse battery")
    kim.save()
    form = {"login": kim.username, "password": "correct horse battery"}
    assert "not correct" in Pages().post("/accounts/login/", form).text


def test_a_deactivated_person_stays_out(provider, api):
    browser, _ = sign_in(provider)
    api.patch(f"users/{me(browser)['id']}/", 200, is_active=False)

    again, response = sign_in(provider)

    assert "deactivated" in response.text
    assert me(browser) is me(again) is None


def test_the_mapping_of_the_last_admin_stays(provider, api):
    mapping = api.post("role-mappings/", 201, claim="roles", value="Boss", role="admin")
    browser, _ = sign_in(provider, roles=["Boss"])
    assert browser.delete(f"/api/v1/users/{api.user.pk}/").status_code == 204

    assert "last admin" in browser.post(f"/settings/role-mappings/{mapping['id']}/delete/").text
    assert "Boss" in browser.text("/settings/role-mappings/")
    assert issue_setup_link() is None


@pytest.mark.parametrize("claims", [{"aud": "other"}, {"iss": "https://other.test"}, {"exp": 1}])
def test_a_token_that_is_not_for_us_now_is_refused(provider, claims):
    browser, response = sign_in(provider, **claims)

    assert (response.status_code, me(browser)) == (401, None)


def test_the_way_back_works_once_and_only_in_the_browser_that_left(provider):
    browser = Pages()
    url = way_back(provider, browser)

    assert Pages().get(url).status_code == 401
    assert browser.get(url).status_code == 302
    assert browser.get(url).status_code == 401


def test_trouble_at_the_provider_gets_a_page_and_a_line_in_the_log(provider, caplog):
    provider.sends_id_token = False
    assert "no ID token" in sign_in(provider)[1].text

    provider.secret = "rotated"
    assert sign_in(provider)[1].status_code == 401
    assert "invalid_client" in caplog.text
    assert SECRET not in caplog.text

    browser = Pages()
    url = way_back(provider, browser)
    provider.down = True
    assert "did not complete" in browser.text(url, 502)
    assert "did not complete" in browser.text("/accounts/sso/", 502)


def test_starting_a_sign_in_is_rate_limited(provider, settings):
    settings.ACCOUNT_RATE_LIMITS = {**settings.ACCOUNT_RATE_LIMITS, "single_sign_on": "2/m/ip"}

    assert [Pages().get("/accounts/sso/").status_code for _ in range(3)] == [302, 302, 429]
    assert "Too many attempts" in Pages().text("/accounts/sso/", 429)


def test_without_a_provider_there_is_no_single_sign_on(pages):
    assert "/accounts/sso/" not in Pages().text("/accounts/login/")
    assert Pages().get("/accounts/sso/").status_code == 404
    assert Pages().get("/accounts/sso/callback/").status_code == 404
    assert "Single sign-on is off" in pages.text("/settings/role-mappings/")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("CLIENT_SECRET", "", "needs FLEETWEB_OIDC_CLIENT_SECRET"),
        ("ISSUER", "http://a.test", "https"),
    ],
)
def test_a_mistake_in_the_variables_is_named(provider, monkeypatch, name, value, cause):
    monkeypatch.setenv(f"FLEETWEB_OIDC_{name}", value)

    with pytest.raises(ImproperlyConfigured, match=cause):
        providers()
