"""Whatever people or Azure write stays text."""

import csv
import io
from dataclasses import replace

import pytest
from icalendar import Calendar

from apps.simulator.app import Simulator
from tests.routes.routes import calls
from tests.routes.visitors import Page, Visitor

HOSTILE = """=<evil>" evil ' evil {{ 123450000|add:6789 }}\r\nX-Evil: 1"""
UNSTORABLE = ["\0", "\ud800"]
DOWNLOADS = ("format=csv", "format=json")


def with_hostile_messages(value):
    if isinstance(value, list):
        return [with_hostile_messages(each) for each in value]
    if not isinstance(value, dict):
        return value
    spoilt = {
        name: f"{HOSTILE}{''.join(UNSTORABLE)} {value[name]}"
        for name in ("message", "lastModifiedBy", "owner")
        if name in value
    }
    return {name: with_hostile_messages(each) for name, each in value.items()} | spoilt


@pytest.fixture
def estate(furnish, monkeypatch):
    respond = Simulator._respond

    def spoil(self, request, reply, fault):
        if reply.status < 400:
            reply.body = with_hostile_messages(reply.body)
        return respond(self, request, reply, fault)

    monkeypatch.setattr(Simulator, "_respond", spoil)
    return furnish(HOSTILE)


def harm_in(reply):
    kind = reply.get("Content-Type", "").partition(";")[0]
    if reply.status_code >= 500:
        return reply.crash
    if "X-Evil" in reply.headers or "123456789" in reply.text:
        return "it was obeyed"
    if kind == "text/html":
        return "evil" in Page(reply.text, "").names and "it became markup"
    if kind == "text/csv":
        rows = csv.reader(io.StringIO(reply.text, newline=""))
        return [cell for row in rows for cell in row if cell.startswith(("=", "X-Evil"))]
    if kind == "text/calendar":
        return [each for each in Calendar.from_ical(reply.text).walk() if "X-Evil" in each]
    return None


def variants(body, text):
    """The body with `text` in one place at a time."""
    if isinstance(body, str):
        yield text
    elif isinstance(body, bytes):
        yield body.replace(b"shop", text.encode(errors="surrogatepass"))
    elif isinstance(body, list):
        yield from ([each] for item in body for each in variants(item, text))
    elif isinstance(body, dict):
        yield body | {text: "1"}
        for name, value in body.items():
            yield from (body | {name: each} for each in variants(value, text))


def test_stored_text_stays_text_on_every_page_and_in_every_file(estate):
    admin, replies = Visitor(estate.api.user), {}
    for call in calls(estate.ids):
        if call.method == "GET":
            replies[call.url] = reply = admin.send("GET", call.url)
            for query in DOWNLOADS:
                if query in reply.text:
                    replies[f"{call.url}?{query}"] = admin.send("GET", f"{call.url}?{query}")

    ids = estate.ids
    assert "X-Evil: 1\ufffd\ufffd" in replies[f"/runs/{ids['failed']}/members/shop-stuck/"].text
    for url in ("/approvals/", "/campaigns/?format=csv", f"/calendar/feed/{ids['feed']}"):
        assert "evil" in replies[url].text
    assert {url: harm for url, reply in replies.items() if (harm := harm_in(reply))} == {}


def test_text_that_is_sent_does_no_harm(estate):
    admin, harmed = Visitor(estate.api.user), []
    for call in calls(estate.ids):
        if call.body:
            # A form has no way to send a surrogate.
            texts = [HOSTILE, *(UNSTORABLE if call.is_api else UNSTORABLE[:1])]
            whole = call.with_form_of(admin).body
            bodies = [each for text in texts for each in variants(call.body, text)]
            attempts = [replace(call, body=b if call.is_api else whole | b) for b in bodies]
        else:
            queries = ("q=%00", "q=%22%20evil%20%3Cevil%3E") if call.url.count("/") < 5 else ()
            urls = [f"{call.url.partition('?')[0]}?{query}" for query in queries]
            attempts = [replace(call, url=url) for url in (*urls, call.url.replace("1.50", "%00"))]
            attempts = [each for each in attempts if each != call]
        for attempt in attempts:
            if harm := harm_in(admin.send(attempt.method, attempt.url, attempt.body)):
                harmed.append(f"{attempt} {attempt.body!a}: {harm!a}")
    assert not harmed, "\n".join(harmed)
