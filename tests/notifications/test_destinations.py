import re

import pytest
from django.db import connection, transaction
from standardwebhooks import Webhook
from werkzeug import Response

from apps.notifications.demo import demo_destinations
from apps.notifications.events import notify
from apps.planning.ids import ResourceId

PAGE = "/settings/notifications/"


def incident(dedupe="1", key="", **more):
    notify("incident", dedupe=dedupe, title="Stopped", body="", path="/", key=key, **more)


def try_it(world, api, destination):
    delivery = api.post(f"destinations/{destination['id']}/test/")
    world.work(1)
    return api.get(f"deliveries/{delivery['id']}/")


def test_only_an_admin_of_everything_has_any_access(world, api, pages, hook):
    pk, message = hook.destination["id"], try_it(world, api, hook.destination)["id"]
    urls = ["new/", f"{pk}/edit/", f"{pk}/test/", f"messages/{message}/retry/", f"{pk}/remove/"]
    for who in ({"role": "operator"}, {"role": "admin", "scope": "/subscriptions/a"}):
        other, browser = world.api(**who), world.pages(**who)
        for path in ("destinations/", "deliveries/", f"deliveries/{message}/"):
            other.get(path, 403)
        for path in ("destinations/", f"destinations/{pk}/test/", f"deliveries/{message}/retry/"):
            other.post(path, 403)
        other.patch(f"destinations/{pk}/", 403)
        other.delete(f"destinations/{pk}/", 403)
        browser.text(PAGE, 403)
        assert {browser.post(PAGE + url).status_code for url in urls} == {403}

    assert [pages.post(PAGE + url).status_code for url in urls] == [200, 200, 302, 200, 302]
    assert api.all("destinations") == []


def test_secrets_are_encrypted_and_never_shown_again(world, api, pages, receiver):
    form = {"name": "ops", "type": "webhook", "url": receiver.url, "enabled": "on"}
    assert "s3cret" not in pages.post(f"{PAGE}new/", form | {"name": ""}).text
    secret = re.search(r"whsec_[^<]+", pages.post(f"{PAGE}new/", form).text)[0]
    destination = api.one("destinations")
    edit = f"{PAGE}{destination['id']}/edit/"
    pages.post(edit, {"name": "on-call", "enabled": "on", "owners": "A, b"})

    assert try_it(world, api, destination)["state"] == "done"
    assert Webhook(secret).verify(receiver.requests[0].body, receiver.requests[0].headers)
    assert api.one("destinations")["owners"] == ["a", "b"]
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM notifications_destination")
        stored = cursor.fetchall()
    listed = [api.all(name) for name in ("destinations", "deliveries", "audit")]
    everything = repr([stored, listed, pages.text(PAGE), pages.text(edit)])
    assert "s3cret" not in everything
    assert secret not in everything
    actions = {entry["action"] for entry in api.all("audit", q="destination")}
    assert actions == {"destination.added", "destination.changed", "destination.tested"}


def test_a_new_secret_key_needs_the_old_one_until_the_next_save(world, api, pages, hook, settings):
    old, settings.SECRET_KEY = settings.SECRET_KEY, "another"
    pages.force_login(pages.user)
    assert "cannot be decrypted" in try_it(world, api, hook.destination)["error"]
    assert "cannot be decrypted" in pages.text(PAGE)

    settings.SECRET_KEY_FALLBACKS = [old]
    api.patch(f"destinations/{hook.destination['id']}/", 200)
    settings.SECRET_KEY_FALLBACKS = []
    assert try_it(world, api, hook.destination)["state"] == "done"


def test_bad_input_names_its_field(add):
    add()
    for field, value in {
        "name": "ops",
        "url": "http://169.254.169.254/",
        "secret": "whsec_short",
        "scope": "shop",
        "kinds": ["gossip"],
    }.items():
        [error] = add(**{"name": "new", "status": 400, field: value})["errors"]
        assert error["attr"].startswith(field)


def test_routes_choose_by_kind_scope_and_owner(api, azure, shop, world, add):
    azure.change_cluster(shop.clusters["prod-1"], tags={"Owner": "Web"})
    world.sync()
    subscription = f"/subscriptions/{ResourceId(shop.arm_id).subscription}"
    routes = {
        "fleet": {"scope": shop.arm_id},
        "subscription": {"scope": subscription},
        "neighbour": {"scope": f"{shop.arm_id}2"},
        "web": {"owners": ["WEB"]},
        "data": {"owners": ["data"]},
        "failures": {"kinds": ["failure"]},
        "off": {"enabled": False},
    }
    ids = {add(name, **route)["id"]: name for name, route in routes.items()}

    def reached(dedupe, **event):
        before = len(api.all("deliveries"))
        incident(dedupe, **event)
        return {ids[each["destination"]] for each in api.all("deliveries", ordering="id")[before:]}

    assert reached("1", key=shop.run_arm_id) == {"fleet", "subscription", "web"}
    assert reached("1", key=shop.run_arm_id) == set()
    assert reached("1", key=shop.run_arm_id, owners=["data"]) == {"data"}
    assert reached("2", key="") == {"fleet", "subscription", "neighbour", "web", "data"}


def test_an_event_is_undone_with_its_transaction(world, hook):
    with transaction.atomic():
        incident("undone")
        transaction.set_rollback(True)
    incident("kept")
    world.work(1)
    assert len(hook.heard("incident")) == 1


@pytest.mark.parametrize("status", [302, 500])
def test_a_refused_message_backs_off_gives_up_and_can_be_sent_again(world, api, hook, status):
    api.patch(f"destinations/{hook.destination['id']}/", 200, kinds=["incident"])
    hook.answer = lambda: Response("s3cret", status, {"Location": hook.url})
    incident()
    world.work(1)
    world.clock.shift(3600)
    world.work(4, step=2)
    delivery = api.one("deliveries", state="pending")
    assert delivery["attempts"] == 2
    assert delivery["error"].startswith(f"The receiver answered {status}.")

    world.clock.shift(24 * 3600)
    world.work(1)
    assert api.one("deliveries")["state"] == "failed"

    hook.answer = lambda: Response(status=200)
    api.post(f"deliveries/{delivery['id']}/retry/")
    world.work(1)
    assert "already been delivered" in api.refusal(f"deliveries/{delivery['id']}/retry/")
    assert len({each.headers["Webhook-Id"] for each in hook.requests}) == 1


def test_a_lost_task_is_handed_out_again_and_a_doubled_one_sends_once(world, hook):
    incident()
    world.beat()
    world.queue.clear()
    world.clock.shift(16)
    world.beat()
    world.queue.extend(list(world.queue))
    world.drain()
    assert len(hook.heard("incident")) == 1


def test_switching_off_drops_what_waits(world, api, hook):
    incident()
    api.patch(f"destinations/{hook.destination['id']}/", 200, enabled=False)
    world.work(1)
    assert (api.one("deliveries")["state"], hook.requests) == ("failed", [])


def test_the_demo_delivers_on_loopback(world, api):
    with demo_destinations(api.user):
        incident()
        world.work(1)
    assert [each["state"] for each in api.all("deliveries")] == ["done", "done"]
