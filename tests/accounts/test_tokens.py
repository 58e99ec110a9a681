import re

from django.test import Client

DAY = 86400


def use(secret, path="me/", body=None):
    client = Client(headers={"Authorization": f"Bearer {secret}"})
    url = f"/api/v1/{path}"
    return client.post(url, body, "application/json") if body else client.get(url)


def test_a_person_makes_a_token_sees_it_once_and_revokes_it(world, api):
    browser = world.pages("viewer", name="bo")
    response = browser.post("/account/tokens/new/", {"name": "<i>laptop", "days": 30})
    secret = re.search(r'id="secret".*?>(\w+)<', response.text)[1]
    assert "no-store" in response["Cache-Control"]
    assert api.one("tokens", q="laptop")["last_used_at"] is None

    assert use(secret).json()["name"] == "bo"
    token, page = api.one("tokens", q="laptop"), browser.text("/account/")
    assert token["last_used_at"]
    assert "&lt;i&gt;laptop" in page
    assert secret[:15] not in f"{page} {token} {api.all('audit')}"

    browser.post(f"/account/tokens/{token['id']}/revoke/")
    assert use(secret).status_code == 401
    assert api.one("tokens", q="laptop")["state"] == "revoked"
    assert api.one("audit", action="token.revoked")["actor"] == "bo"


def test_a_token_expires_and_stays_in_the_list(world, api, pages):
    secret = api.post("tokens/", 201, name="brief", days=1)["token"]
    assert use(secret).status_code == 200

    world.clock.shift(DAY + 1)

    assert use(secret).status_code == 401
    assert api.one("tokens", q="brief")["state"] == "expired"
    assert "Expired" in pages.text("/settings/tokens/?q=brief")


def test_a_token_cannot_renew_itself(api):
    first = api.post("tokens/", 201, name="first", days=1)

    second = use(first["token"], "tokens/", {"name": "second", "days": 300}).json()

    assert second["expires_at"] == first["expires_at"]


def test_an_admin_makes_tokens_for_service_accounts_but_not_for_people(world, api, pages):
    robot = api.post("users/", 201, name="robot", role="viewer", is_service=True)["id"]
    person = world.user("approver").pk

    assert use(api.post("tokens/", 201, name="ci", user=robot)["token"]).json()["name"] == "robot"
    api.post("tokens/", 403, name="theirs", user=person)
    assert pages.get(f"/settings/users/{person}/tokens/new/").status_code == 403
    api.patch(f"users/{robot}/", 200, is_active=False)
    assert "deactivated" in api.refusal("tokens/", name="ci", user=robot)


def test_only_its_owner_and_an_admin_see_or_revoke_a_token(world, api):
    owner, other = world.api("viewer"), world.api("operator")
    pk = owner.one("tokens")["id"]

    other.delete(f"tokens/{pk}/", 404)
    assert world.pages("operator").post(f"/account/tokens/{pk}/revoke/").status_code == 404
    owner.get("me/")
    api.delete(f"tokens/{pk}/", 204)
    owner.get("me/", 401)


def test_bad_input_names_its_cause(api):
    assert "1 to 366 days" in api.refusal("tokens/", 400, name="x", days=0)
    assert "1 to 100 characters" in api.refusal("tokens/", 400, name="x" * 101)
    assert "no user" in api.refusal("tokens/", 400, name="x", user=10**30)
    assert use("caf\xe9").status_code == 401
