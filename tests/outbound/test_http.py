import threading

import pytest
from werkzeug import Response

from apps.outbound import http
from apps.outbound.http import OutboundError
from apps.planning.errors import Invalid
from tests.outbound.receiver import Receiver, no_network

FORBIDDEN = [
    *("169.254.169.254", "168.63.129.16", "100.100.100.200", "fe80::1", "fd00:ec2::254"),
    *("::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe", "2002:a9fe:a9fe::"),
]
SPELLINGS = ["2852039166", "0xa9.0xfe.0xa9.0xfe", "me@169.254.1.1.:80", "METADATA.google.internal"]


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.mark.parametrize("host", [f"[{h}]" if ":" in h else h for h in FORBIDDEN] + SPELLINGS)
def test_a_forbidden_address_is_invalid(host):
    with pytest.raises(Invalid, match="Link-local"):
        http.check_url(f"http://{host}/")


@pytest.mark.parametrize("url", ["", "a.test", "file:///a", "http://", "http://a:b", "http://["])
def test_only_http_urls_are_valid(url):
    for good in ("http://10.0.0.1/a", "https://a.test", "http://[::1]:9090"):
        http.check_url(good)
    with pytest.raises(Invalid, match="full address"):
        http.check_url(url)


@pytest.mark.parametrize("address", FORBIDDEN)
@pytest.mark.parametrize("at_first", [[], ["10.0.0.1"]])
def test_a_name_that_stands_for_a_forbidden_address_is_not_dialled(address, at_first):
    with no_network(*at_first, address) as dialled, pytest.raises(OutboundError, match="Link-"):
        http.request("GET", "http://hook.test/")
    assert dialled == []


def test_a_private_address_is_dialled_and_its_error_holds_no_url():
    with no_network("10.0.0.1") as dialled, pytest.raises(OutboundError) as error:
        http.request("GET", "http://hook.test/s3cret")
    assert dialled == ["10.0.0.1"]
    assert str(error.value) == "No connection: the name is unknown, or the server is down."


def test_a_redirect_is_an_answer_and_no_url_is_logged(receiver, caplog):
    caplog.set_level("DEBUG", "urllib3")
    receiver.answer = lambda: Response("moved", 302, {"Location": "/other"})

    assert http.request("GET", receiver.url, params={"q": "up"}) == http.Answer(302, "moved")
    assert [each.url for each in receiver.requests] == [f"{receiver.url}?q=up"]
    assert not [each for each in caplog.records if each.name.startswith("urllib3")]


def test_a_huge_answer_is_an_error(receiver):
    receiver.answer = lambda: Response("x" * (http.MAX_BYTES + 1))
    with pytest.raises(OutboundError, match="larger"):
        http.request("GET", receiver.url)


def test_an_answer_that_drips_for_ever_is_cut_off(receiver, monkeypatch):
    monkeypatch.setattr(http, "SECONDS", 0.5)
    hung_up = threading.Event()

    def drip():
        try:
            while not hung_up.wait(0.01):
                yield "x"
        finally:
            hung_up.set()

    receiver.answer = lambda: Response(drip())
    with pytest.raises(OutboundError, match="No complete answer"):
        http.request("GET", receiver.url)
    assert hung_up.wait(30)
