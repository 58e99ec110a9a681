from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from apps.accounts.models import User
from apps.accounts.services import add_user
from tests.world import Api, Pages

GUID = "11111111-1111-4111-8111-111111111111"
FLEET = (
    f"/subscriptions/{GUID}/resourceGroups/fleets/providers/Microsoft.ContainerService/fleets/shop"
)
PASSWORD = "correct horse battery"


def sign_in(name):
    return Pages().post("/accounts/login/", {"login": name, "password": PASSWORD})


def test_a_password_set_on_the_command_line_is_checked_and_audited(world, api, monkeypatch):
    def change(name, *typed):
        answers = iter(typed)
        monkeypatch.setattr("getpass.getpass", lambda prompt: next(answers))
        call_command("changepassword", name, stdout=StringIO())

    add_user(name="bo", role="viewer")
    add_user(name="robot", role="viewer", is_service=True)
    for cause, *given in (
        ("no local user", "robot"),
        ("differ", "bo", PASSWORD, "other"),
        ("too short", "bo", "x", "x"),
    ):
        with pytest.raises(CommandError, match=cause):
            change(*given)

    change("bo", PASSWORD, PASSWORD)

    assert sign_in("bo").url == "/"
    entry = api.one("audit", action="user.password_changed")
    assert (entry["subject"], entry["via"]) == ("bo", "command")


def test_an_admin_adds_a_user_and_changes_their_roles_in_the_pages(shop, api, pages):
    form = {"name": "bo", "password": PASSWORD, "role": "approver", "scope": FLEET.lower()}
    assert "too short" in pages.post("/settings/users/new/", {**form, "password": "x"}).text
    url = pages.post("/settings/users/new/", form).url
    assert sign_in("bo").url == "/"
    assert "Fleet shop" in pages.text(url)
    assert "Approver Fleet shop" in pages.text("/settings/users/?format=csv&role=approver")

    pages.post(f"{url}roles/new/", {"role": "viewer", "scope": ""})
    pages.post(
        f"{url}roles/{User.objects.get(username='bo').grants.get(role='approver').pk}/remove/"
    )

    assert api.one("users", q="bo")["roles"] == [{"role": "viewer", "scope": ""}]
    last = api.all("audit", action="user.roles_changed")[0]
    assert (last["actor"], last["via"], last["after"]) == ("pat", "page", {"everything": "viewer"})


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"name": "ADA"}, "already exists"),
        ({"name": "fleetweb"}, "already exists"),
        ({"name": "<b>"}, "valid username"),
        ({"scope": "shop"}, "not a subscription ID"),
        ({"scope": "/"}, "not a subscription ID"),
        ({"scope": f"{FLEET}/members/a"}, "not a subscription ID"),
        ({"is_service": True, "password": PASSWORD}, "has no password"),
    ],
)
def test_a_bad_user_is_refused_with_the_cause(api, fields, cause):
    assert cause in api.refusal("users/", 400, **{"name": "bo", "role": "viewer", **fields})


def test_the_api_replaces_roles_as_a_whole(world, api):
    bo = world.api("operator")
    url, roles = f"users/{bo.user.pk}/", [{"role": "viewer", "scope": GUID}]

    assert "listed twice" in api.refusal(url, 400, "patch", roles=roles * 2)
    api.patch(url, 200, roles=roles)
    assert bo.get("me/")["roles"] == [{"role": "viewer", "scope": f"/subscriptions/{GUID}"}]


@pytest.mark.parametrize(("role", "scope"), [("operator", ""), ("admin", f"/subscriptions/{GUID}")])
def test_only_an_admin_of_everything_manages_people(world, api, pages, role, scope):
    mapping = api.post("role-mappings/", 201, claim="roles", value="x", role="viewer")["id"]
    robot = api.post("users/", 201, name="robot", role="admin", is_service=True)["id"]
    grant = User.objects.get(pk=robot).grants.get().pk
    other, browser = world.api(role, scope=scope), world.pages(role, scope=scope)
    actions = ("", "roles/new/", f"roles/{grant}/remove/", "activate/", "deactivate/", "delete/")

    for page in (
        *("users/", "users/new/", "users/new-service/", "tokens/"),
        *(f"users/{robot}/{action}" for action in (*actions, "tokens/new/")),
        *(f"role-mappings/{end}" for end in ("", "new/", f"{mapping}/edit/", f"{mapping}/delete/")),
    ):
        pages.text(f"/settings/{page}")
        assert browser.get(f"/settings/{page}").status_code == 403
        assert browser.post(f"/settings/{page}").status_code == 403
    for collection, pk in (("users", robot), ("role-mappings", mapping)):
        for method in ("get", "post"):
            other.call(method, f"{collection}/", {}, 403)
        for method in ("get", "patch", "delete"):
            other.call(method, f"{collection}/{pk}/", {}, 403)
    other.post("tokens/", 403, name="mine now", user=robot)


def test_the_last_admin_cannot_be_removed(world, api):
    url = f"users/{api.user.pk}/"
    api.post("users/", 201, name="robot", role="admin", is_service=True)
    world.user("admin", scope=FLEET)

    assert "last admin" in api.refusal(url, method="delete")
    for change in ({"is_active": False}, {"roles": [{"role": "operator"}]}):
        assert "last admin" in api.refusal(url, method="patch", **change)
    assert api.get("me/")["roles"] == [{"role": "admin", "scope": ""}]
    assert not api.all("audit", action="user.de")

    world.user("admin")
    assert api.patch(url, 200, roles=[{"role": "operator"}])["roles"][0]["role"] == "operator"


def test_deactivating_ends_sessions_and_tokens_for_good(world, api, pages):
    browser = world.pages("viewer", name="bo")
    script, url = Api(browser.user), f"/settings/users/{browser.user.pk}/"

    pages.post(f"{url}deactivate/")
    assert api.one("users", is_active=False)["name"] == "bo"
    pages.post(f"{url}activate/")

    assert api.one("users", q="bo")["is_active"]
    assert browser.get("/").status_code == 302
    script.get("runs/", 401)


def test_a_user_without_a_role_cannot_sign_in(api):
    bo = api.post("users/", 201, name="bo", role="viewer", password=PASSWORD)
    assert sign_in("bo").status_code == 302

    api.patch(f"users/{bo['id']}/", 200, roles=[])
    assert sign_in("bo").status_code == 403


def test_what_a_deleted_user_did_stays_on_record(world, shop, api, pages):
    bo = world.api("operator", name="bo")
    shop.launch(by=bo)
    world.work()

    assert pages.post(f"/settings/users/{bo.user.pk}/delete/").url == "/settings/users/"

    bo.get("runs/", 401)
    assert api.all("audit", actor="bo")
    assert api.one("audit", action="user.deleted")["subject"] == "bo"


def test_a_service_account_has_no_way_into_a_browser(pages, settings):
    pages.post("/settings/users/new-service/", {"name": "robot", "role": "operator"})
    robot = User.objects.get(username="robot", is_service=True)
    robot.set_password(PASSWORD)
    robot.save()
    settings.DEMO = True

    assert sign_in("robot").status_code == 200
    assert Pages().post("/accounts/sample/", {"user": "robot"}).status_code == 404


def test_mappings_are_managed_in_the_pages(api, pages):
    form = {"claim": "groups", "value": "<b>ops</b>", "role": "viewer", "scope": ""}
    pages.post("/settings/role-mappings/new/", form)
    assert "already has a role" in pages.post("/settings/role-mappings/new/", form).text
    assert "&lt;b&gt;ops" in pages.text("/settings/role-mappings/")
    pk = api.one("role-mappings")["id"]

    api.patch(f"role-mappings/{pk}/", 200, scope=FLEET)
    assert api.patch(f"role-mappings/{pk}/", 200, role="admin")["scope"] == FLEET.lower()
    assert f'value="{FLEET.lower()}" selected' in pages.text(f"/settings/role-mappings/{pk}/edit/")
    pages.post(f"/settings/role-mappings/{pk}/delete/")

    assert api.all("role-mappings") == []
    assert api.one("audit", action="role_mapping.deleted")["before"]["role"] == "admin"


def test_a_users_time_zone_overrides_the_browsers(world):
    browser = world.pages("viewer")
    script = Api(browser.user)
    browser.cookies["zone"] = "Europe/Oslo"
    assert "CET" in browser.text("/account/")

    assert "not a time zone" in script.refusal("me/", 400, "patch", time_zone="../etc")
    browser.post("/account/time-zone/", {"time_zone": "Asia/Tokyo"})
    assert "JST" in browser.text("/account/")
    assert script.one("tokens")["created_at"].endswith("Z")

    script.patch("me/", 200, time_zone="")
    assert "CET" in browser.text("/account/")


def test_the_commands_add_a_scoped_service_account_and_its_token(api):
    with pytest.raises(CommandError, match="not a subscription ID"):
        call_command("adduser", "ci", role="operator", scope="shop", service=True)
    call_command("adduser", "ci", role="operator", scope=FLEET, service=True, stdout=StringIO())
    call_command("token", "ci", label="deploys", days=7, stdout=StringIO())

    ci = api.one("users", kind="service")
    assert ci["roles"] == [{"role": "operator", "scope": FLEET.lower()}]
    assert api.one("tokens", user=ci["id"], q="deploys")["expires_at"].startswith("2027-01-11")
