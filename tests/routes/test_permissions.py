import re

import pytest
from django.urls import URLResolver, get_resolver, resolve

from apps.accounts.models import Role
from tests import crawl
from tests.routes.routes import PASSWORD, calls
from tests.routes.visitors import Page, Visitor

# Naming in a body what you cannot see is the same mistake as naming what does not exist.
UNKNOWN = re.compile(
    r"does not exist|There is no cluster with|Select a valid choice|Choose at least one"
)
ERROR = re.compile(r'(?:class="error"[^>]*>|role="alert">.*?<span>)([^<]*)', re.DOTALL)


def routes(resolver=None, prefix=""):
    for route in (resolver or get_resolver()).url_patterns:
        path = prefix + str(route.pattern).removeprefix("^")
        yield from routes(route, path) if isinstance(route, URLResolver) else [(path, route)]


def route_of(call):
    return resolve(call.url.partition("?")[0]).route


def cast(estate):
    users = [estate.world.user(role, name=role) for role in Role.values]
    users.append(estate.world.user("admin", scope=estate.home, name="outsider"))
    for user in users:
        user.set_password(PASSWORD)
        user.save()
    return {"anonymous": Visitor()} | {user.username: Visitor(user) for user in users}


def sent_to_sign_in(reply):
    return reply.get("Location", "").startswith("/accounts/login/")


def got_through(call, reply):
    if call.is_api or call.method == "GET":
        return reply.status_code < 400 and not sent_to_sign_in(reply)
    # A form that is not accepted comes back with 200.
    return reply.status_code < 400 and (reply.writes or reply.status_code == 302)


def was_refused(who, call, reply):
    if reply.writes:
        return False
    if who == "anonymous" and call.allowed:
        return reply.status_code == 401 if call.is_api else sent_to_sign_in(reply)
    return reply.status_code in {403, 404} or (who == "outsider" and UNKNOWN.search(reply.text))


def describe(who, call, reply):
    detail = reply.crash or (reply.text if call.is_api else ERROR.findall(reply.text))
    return f"{who} {call}: {reply.status_code}, {len(reply.writes)} writes, {str(detail)[:300]}"


def wrong_answers(call, visitors):
    for who, visitor in visitors.items():
        reply = visitor.send(call.method, call.url, call.body)
        if not (got_through(call, reply) if who in call.allowed else was_refused(who, call, reply)):
            yield describe(who, call, reply)


def wrong_answers_to_a_bad_body(call, visitors):
    """A missing role is reported first. Which role a token needs depends on the body."""
    if call.is_api and call.method != "GET" and call.url != "/api/v1/tokens/":
        for role in Role.values:
            reply = visitors[role].send(call.method, call.url, {"nonsense": 1})
            if (reply.status_code in {403, 404}) == (role in call.allowed):
                yield describe(f"{role}, with a bad body,", call, reply)


def unlisted_methods(call, admin, listed):
    """A page does not declare its methods, so try the one that the table leaves out."""
    other = "POST" if call.method == "GET" else "GET"
    if not call.is_api and (route_of(call), other) not in listed:
        reply = admin.send(other, call.url)
        if reply.writes or Page(reply.text, call.url).form is not None:
            yield f"{other} {call.url} is not listed"


@pytest.mark.long
def test_every_route_and_method_is_listed_and_lets_in_exactly_those_named(estate):
    table, visitors = calls(estate.ids), cast(estate)
    listed = {(route_of(call), call.method) for call in table}

    assert {path for path, _ in routes()} == {path for path, _ in listed}
    for path, route in routes():
        methods = getattr(route.callback, "actions", {}).keys() - {"head"}
        assert {(path, method.upper()) for method in methods} <= listed
    wrong = []
    for call in table:
        wrong += wrong_answers(call.with_form_of(visitors["admin"]), visitors)
        wrong += wrong_answers_to_a_bad_body(call, visitors)
        wrong += unlisted_methods(call, visitors["admin"], listed)
    assert not wrong, "\n".join(wrong)


def test_an_outsider_sees_no_name_from_elsewhere(estate):
    outsider, shown = cast(estate)["outsider"], {}

    def look(url):
        reply = outsider.send("GET", url)
        # A page may repeat what the visitor put in its address.
        shown[url] = f"{reply.headers} {reply.text}".replace(url, "").lower()
        if "format=csv" in reply.text:
            shown[f"{url} as CSV"] = outsider.send("GET", url, {"format": "csv"}).text.lower()
        return reply.text

    own = set(crawl.pages(look).values())
    for call in calls(estate.ids):
        if call.method == "GET" and call.url not in own and "/feed/" not in call.url:
            look(call.url)

    assert "home-own" in shown["/api/v1/members/"]
    assert "home-own" in shown["/clusters/ as CSV"]
    leaks = {url: re.findall(".{0,60}shop.{0,30}", text)[:2] for url, text in shown.items()}
    assert {url: found for url, found in leaks.items() if found} == {}
