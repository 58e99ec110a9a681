import json
import logging
from email import message_from_string
from unittest import mock

import pytest
import requests
from werkzeug import Response

from apps.notifications.events import notify
from tests.outbound.receiver import no_network

SLACK = "https://hooks.slack.com/services/T1JJ3T3L2/A1BRTD4JD/s3cretdnlazkcOXrIdevi7FQ"
TEAMS = (
    "https://a.westeurope.logic.azure.com:443/workflows/abc123/triggers/manual/paths/invoke"
    "?api-version=2016-06-01&sig=s3cret"
)
DISCORD = f"discord://{'1' * 20}/{'a' * 64}"
MAIL = "mailtos://bot:s3cret@mail.test?to=ops@mail.test"
MARKUP = ["<!channel>", "@everyone", "[pay](http://a.test)", "<at>bo</at>", "<img src=x>"]


@pytest.fixture
def send(world, api, add):
    def send(url):
        add(type="apprise", url=url)
        text = " ".join(MARKUP)
        notify("override", dedupe="1", title=f"{text}\nBcc: x", body=text, path="/runs/1/", key="")
        world.work(1)
        return api.one("deliveries")

    return send


@pytest.fixture
def no_azure(world, monkeypatch):
    """So that the mocks below see Apprise's calls alone."""
    monkeypatch.setattr("apps.sync.schedule.hand_out", lambda *_, **__: None)


def test_urls_that_act_locally_or_weaken_delivery_are_refused(add):
    local = ["syslog://", "dbus://", "gnome://", "macosx://", "windows://", "blink1://"]
    for why, urls in {
        "Only e-mail": local,
        "local file": [f"{SLACK}?Template=card.json", f"{MAIL}&pgpprv=key.asc"],
        "redirects": ["json://a.test?redirect=yes"],
        "as a success": ["json://a.test?optional=yes"],
        "Link-local": ["json://169.254.169.254", f"{MAIL}&smtp=169.254.169.254"],
        "cannot use": ["https://a.test/s3cret", "slack://", "nonsense"],
    }.items():
        for url in urls:
            assert why in add(status=400, type="apprise", url=url)["errors"][0]["detail"], url
    assert add(type="apprise", url=SLACK)["service"] == "Slack"


@pytest.mark.parametrize("url", [SLACK, TEAMS, DISCORD])
def test_text_stays_text_and_the_link_stays_whole(send, no_azure, settings, url):
    answer = requests.Response()
    answer.status_code, answer._content = 200, b"ok"
    with no_network("10.0.0.1"), mock.patch("requests.Session.request") as request:
        request.return_value = answer
        assert send(url)["state"] == "done"

    sent = json.dumps(json.loads(request.call_args.kwargs["data"]), ensure_ascii=False)
    assert [each for each in MARKUP if each in sent] == []
    assert "everyone" in sent
    assert f"{settings.PUBLIC_URL}/runs/1/" in sent


def test_mail_is_plain_text(send, no_azure):
    with no_network("10.0.0.1"), mock.patch("smtplib.SMTP") as smtp:
        smtp.return_value.sendmail.return_value = {}
        assert send(MAIL)["state"] == "done"

    mail = message_from_string(smtp.return_value.sendmail.call_args.args[2])
    assert (mail.get_content_type(), mail["Bcc"]) == ("text/plain", None)


@pytest.mark.parametrize("url", [MAIL, "json://hook.test/s3cret"])
def test_a_name_that_stands_for_a_link_local_address_is_not_dialled(send, no_azure, url):
    with no_network("169.254.169.254") as dialled:
        assert "Link-local" in send(url)["error"]
    assert dialled == []


def test_a_redirect_is_a_failure_and_logs_no_secret(send, receiver, monkeypatch):
    log = mock.Mock(level=0)
    monkeypatch.setattr(logging.root, "handlers", [log])
    receiver.answer = lambda: Response("s3cret", 307, {"Location": "/other"})

    delivery = send(receiver.url.replace("http", "json"))

    assert (delivery["state"], delivery["error"]) == ("pending", "JSON answered 307.")
    assert len(receiver.requests) == 1
    assert {call.args[0].name for call in log.handle.call_args_list} <= {"werkzeug"}
